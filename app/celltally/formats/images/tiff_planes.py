"""Say what each axis of a TIFF series means, and fetch single planes without reading the rest."""

from math import prod

import numpy as np
from tifffile import TiffFrame, TiffPage, TiffPageSeries

from celltally.errors import InputError
from celltally.formats.images.stacks import DAMAGED, Pixels, check_size

# tifffile's axis codes -> Position, Time, Z, Channel, Sample, Y, X. Any other is a position.
ROLES = {"T": "T", "Z": "Z", "C": "C", "E": "C", "S": "S", "Y": "Y", "X": "X", "Q": "?", "I": "?"}
MOST_UNNAMED_CHANNELS = 6
LastPage = dict[tuple[int, int], Pixels]  # one for the whole file, however many series it has


class Planes:
    def __init__(self, series: TiffPageSeries, last_page: LastPage) -> None:
        self.series = series
        self.shape = series.shape
        self.roles, self.notes = _roles(series.axes, series.shape)
        # The first axes run over pages and the others lie within one.
        sizes = [prod(self.shape[start:]) for start in range(len(self.shape))]
        outer = sizes.index(series.keyframe.size)
        # Pages that cut across the picture, as in (height, width, channels), are read as one.
        self.is_one_block = bool({"Y", "X"} & set(self.roles[:outer]))
        self.outer = 0 if self.is_one_block else outer
        self._last_page = last_page

    def count(self, role: str) -> int:
        return prod(self.shape[axis] for axis in self._axes(role))

    def read(self, position: int, time: int, z: int, channel: int) -> Pixels:
        """(samples, height, width), as stored."""
        index = self._index({"P": position, "T": time, "Z": z, "C": channel})
        outer = [index[axis] for axis in range(self.outer)]
        number = int(np.ravel_multi_index(outer, self.shape[: self.outer])) if outer else 0
        inner = tuple(index.get(axis, slice(None)) for axis in range(self.outer, len(self.shape)))
        plane = self._page(number).reshape(self.shape[self.outer :])[inner]
        left = [role for role in self.roles if role in "SYX"]
        plane = plane.transpose([left.index(role) for role in "SYX" if role in left])
        return plane.reshape(self.count("S"), self.count("Y"), self.count("X"))

    def _axes(self, role: str) -> list[int]:
        return [axis for axis, its_role in enumerate(self.roles) if its_role == role]

    def _index(self, wanted: dict[str, int]) -> dict[int, int]:
        index = {}
        for role, number in wanted.items():
            for axis in reversed(self._axes(role)):
                number, index[axis] = divmod(number, self.shape[axis])
        return index

    def _page(self, number: int) -> Pixels:
        if (key := (id(self), number)) not in self._last_page:
            self._last_page.clear()
            page = _read_all(self.series) if self.is_one_block else _read_page(self.series, number)
            self._last_page[key] = page
        return self._last_page[key]


def _roles(axes: str, shape: tuple[int, ...]) -> tuple[list[str], tuple[str, ...]]:
    """An axis with no name is taken for channels if it is short, as that loses nothing."""
    roles, notes = [ROLES.get(axis, "P") for axis in axes], []
    if roles == ["?", "Y", "X"] and shape[2] <= MOST_UNNAMED_CHANNELS < min(shape[:2]):
        roles = ["Y", "X", "?"]
    for axis in sorted(range(len(shape)), key=lambda axis: shape[axis]):
        if shape[axis] == 1 and roles[axis] not in "YX":
            roles[axis] = "P"
        elif roles[axis] == "?":
            is_channel = shape[axis] <= MOST_UNNAMED_CHANNELS and not {"C", "S"} & set(roles)
            roles[axis] = "C" if is_channel else "Z"
            notes.append(
                f"The file does not say what its {shape[axis]} layers are: "
                f"they were taken for {'channels' if is_channel else 'z planes'}."
            )
    return roles, tuple(notes)


def _read_all(series: TiffPageSeries) -> Pixels:
    check_size(1, 1, 1, series.nbytes)
    return np.stack([_read_page(series, n) for n in range(series.size // series.keyframe.size)])


def _read_page(series: TiffPageSeries, number: int) -> Pixels:
    first = series.keyframe
    check_size(1, 1, 1, first.nbytes)  # one page may hold a whole volume
    if series.is_truncated:  # ImageJ and MetaMorph may list one page, with the others behind it
        file = first.parent.filehandle
        start = first.dataoffsets[0] + number * first.nbytes
        if not first.is_final or start + first.nbytes > file.size:
            raise InputError(DAMAGED)
        return file.read_array(first.parent.byteorder + series.dtype.char, first.size, start)
    page = series[number]
    if page is None or not _is_whole(page):
        raise InputError(DAMAGED)
    return _decode(page)


def _is_whole(page: TiffPage | TiffFrame) -> bool:
    """tifffile fills absent strips and tiles with zeros."""
    needed = prod(page.chunked)
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=False))[:needed]
    size = page.parent.filehandle.size
    return len(pieces) == needed and all(0 < start < start + n <= size for start, n in pieces)


def _decode(page: TiffPage | TiffFrame) -> Pixels:
    file = page.parent.filehandle
    if not file.closed:
        return page.asarray(maxworkers=1)
    file.open()  # another file of an OME set
    try:
        return page.asarray(maxworkers=1)
    finally:
        file.close()
