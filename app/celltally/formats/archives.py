"""A zip file that is sent while it is being written."""

import json
from collections.abc import Iterable, Iterator
from io import RawIOBase
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast
from zipfile import ZipFile, ZipInfo

_FACTS = ("flag_bits", "CRC", "compress_size", "file_size", "header_offset", "external_attr")


def zip_stream(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    sink = Sink()
    with SpooledTemporaryFile(2**20) as spool, ZipFile(sink, "w") as archive:
        archive.filelist = cast(list[ZipInfo], _Directory(spool))
        for name, content in files:
            archive.writestr(name, content)
            archive.NameToInfo.clear()
            yield sink.drain()
    yield sink.drain()


class _Directory:
    """`ZipFile`'s list of its members, on disk: for a million crops it would take half a GB."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def append(self, member: ZipInfo) -> None:
        facts = [member.filename, member.date_time, *(getattr(member, name) for name in _FACTS)]
        self._file.write(json.dumps(facts).encode() + b"\n")
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[ZipInfo]:
        self._file.seek(0)
        for name, date_time, *facts in map(json.loads, self._file):
            member = ZipInfo(name, tuple(date_time))
            for fact, value in zip(_FACTS, facts, strict=True):
                setattr(member, fact, value)
            yield member


class Sink(RawIOBase):
    """It cannot seek, so `ZipFile` never goes back to what has been sent."""

    def __init__(self) -> None:
        self._written = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
