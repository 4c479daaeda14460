"""A zip file that is sent while it is being written."""

from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import Any
from zipfile import ZipFile


def zip_stream(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    sink = _Sink()
    with ZipFile(sink, "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield sink.drain()
    yield sink.drain()


class _Sink(RawIOBase):
    """It cannot seek, so `ZipFile` never goes back to what has been sent."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
