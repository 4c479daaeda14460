"""Names for the files that celltally writes, which Windows, macOS and Linux all accept."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import unquote

LONGEST = 200  # bytes; most file systems take 255, and an ending follows
UNDER = "»"  # between a stage and the one below it, in the name of a folder
_DEVICE = r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(?:\.|$)"
# Also the folders that an import passes over, and characters that ImageJ counts as two.
_UNSAFE = re.compile(
    rf'[\x00-\x1f\\/:*?"<>|{UNDER}\U00010000-\U0010ffff]|%(?=[0-9a-f]{{2}})|[. ]\Z'
    rf"|^(?:[.~$@_]|(?={_DEVICE}|thumb(?:nail)?s$).)",
    re.IGNORECASE,
)


def portable(name: str) -> str:
    """One part of a path. What some system refuses becomes `_`."""
    plain = re.sub(r'[\\:*?"<>|\x00-\x1f]|[. ]\Z', "_", name)
    return _shortened(re.sub(f"(?i)^(?={_DEVICE})", "_", plain))


def escaped(name: str) -> str:
    """What some system refuses is written as in a URL, so that it can be read back."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def unescaped(name: str) -> str:
    try:
        return unquote(name, errors="strict")
    except UnicodeDecodeError:  # a person's own "50%dead"
        return name


def stage_folder(lineage: Sequence[str]) -> str:
    """Of a stage and its parents. One level deep, as tools that learn from folders want it."""
    return _shortened(f" {UNDER} ".join(map(escaped, reversed(lineage))))


def folder_lineage(folder: str) -> list[str]:
    """Undoes `stage_folder`."""
    return [unescaped(part.strip()) for part in reversed(folder.split(UNDER)) if part.strip()]


def _shortened(name: str) -> str:
    if len(raw := name.encode()) <= LONGEST:
        return name
    return f"{raw[: LONGEST - 9].decode(errors='ignore')}~{hashlib.sha256(raw).hexdigest()[:8]}"
