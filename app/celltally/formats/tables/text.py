"""Bytes as text: UTF-8, and the two other encodings in which Excel saves a table."""

import io
from gzip import GzipFile
from typing import BinaryIO, TextIO

# With every encoding to choose from, a short table's µM is read as ÁM or as Chinese.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SAMPLE_BYTES = 16 * 2**20
NOT_TEXT = 'It is not text in one encoding throughout. Save it as "CSV UTF-8" or as .xlsx.'


def text_stream(file: BinaryIO | GzipFile) -> TextIO:
    """Bytes that do not fit the start of the file raise `UnicodeError` when they are read."""
    import chardet  # slow to import

    sample = file.read(SAMPLE_BYTES)
    file.seek(0)
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
    return io.TextIOWrapper(file, found["encoding"] or "utf-8", newline="")
