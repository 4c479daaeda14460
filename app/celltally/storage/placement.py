"""Where a catalogue's cells are, in files that hold a row for each cell of some images."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from celltally.storage.catalogue import Catalogue, Ints, grouped
from celltally.storage.folder import DataFolder, Shelf

ROWS_AT_ONCE = 50_000


class Stretch(NamedTuple):
    """Cells that follow each other both in a file and in the catalogue."""

    file: int
    rows: slice
    ordinals: slice


def contents_of(part: Catalogue) -> Ints:
    """What such a file keeps as its array `images`."""
    return np.stack([part.images, part.blocks, part.counts])


def stored_contents(folder: DataFolder, shelf: Shelf, key: str) -> NDArray[Any]:
    return np.array(folder.array(shelf, key, "images"))


class Placement:
    """An image is in the first file that was made for its present outlines."""

    def __init__(self, catalogue: Catalogue, contents: Sequence[NDArray[Any]]) -> None:
        self._catalogue = catalogue
        self.file_of = np.full(len(catalogue.images), -1)
        self._start_of = np.zeros(len(catalogue.images), np.int64)
        self.entries = [self._match(file, *each) for file, each in enumerate(contents)]

    def find(self, ordinals: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each file that has some of these cells, their indices among them, and their rows."""
        entries, positions = self._catalogue.locate(ordinals)
        for file, wanted in grouped(self.file_of[entries]):
            if file >= 0:
                yield file, wanted, self._start_of[entries[wanted]] + positions[wanted]

    def stretches(self, among: NDArray[np.bool_] | bool = True) -> Iterator[Stretch]:
        """Every cell of these entries that is in a file, in order."""
        file_of = np.where(among, self.file_of, -1)
        starts, shifts = self._catalogue.starts, self._start_of - self._catalogue.starts
        breaks = (np.diff(file_of, prepend=-2) != 0) | (np.diff(shifts, prepend=0) != 0)
        firsts = np.flatnonzero(breaks)
        bounds = [*starts[firsts].tolist(), self._catalogue.cell_count]
        for first, begin, end in zip(firsts, bounds, bounds[1:], strict=False):
            file, shift = int(file_of[first]), int(shifts[first])
            for start in range(begin, end if file >= 0 else begin, ROWS_AT_ONCE):
                stop = min(start + ROWS_AT_ONCE, end)
                yield Stretch(file, slice(start + shift, stop + shift), slice(start, stop))

    def _match(self, file: int, images: Ints, blocks: Ints, counts: Ints) -> Ints:
        """The catalogue entry of each image in a file: -1 if it has other outlines by now."""
        there = np.searchsorted(self._catalogue.images, images)
        here = np.flatnonzero(there < len(self.file_of))
        there = there[here]
        current = (images[here] == self._catalogue.images[there]) & (self.file_of[there] < 0)
        current &= blocks[here] == self._catalogue.blocks[there]
        here, there = here[current], there[current]
        self.file_of[there] = file
        self._start_of[there] = (np.cumsum(counts) - counts)[here]
        entries = np.full(len(images), -1)
        entries[here] = there
        return entries
