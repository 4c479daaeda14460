"""Open a person's file, with failures in plain words and without the server's paths."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from celltally.errors import InputError, is_full_disk


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not path.is_file():  # also keeps us from waiting for ever on a pipe
            raise InputError("The file is missing, or is not an ordinary file.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        if is_full_disk(error):
            raise
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
