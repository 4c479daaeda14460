"""Text for the formats that are XML: workbooks and SVG."""

import re

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    """One character that XML forbids would keep the whole file from opening."""
    return _FORBIDDEN.sub("\ufffd", text)
