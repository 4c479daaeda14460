"""Which rows of which blocks are a project's cells, as arrays that a job can carry."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.learners import PRETRAINED
from celltally.learning.lighting import PIXEL_SIZE, lighting_names, lighting_of
from celltally.storage.blocks import CELL_RECORD, StoredBlock
from celltally.storage.folder import DataFolder

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Catalogue:
    """One entry per image, by ascending id. A cell's *ordinal* counts through them all."""

    images: Ints
    blocks: Ints
    first_rows: Ints
    counts: Ints
    stored: Mapping[int, StoredBlock]
    pixel_sizes: NDArray[np.float64] | None = None  # NaN where unknown
    # By column, the lighting of images that take it from others; NaN for the rest.
    borrowed: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @property
    def cell_count(self) -> int:
        return int(self.counts.sum())

    def ordinals(self, images: Ints, positions: Ints) -> Ints:
        return self.starts[np.searchsorted(self.images, images)] + positions

    def locate(self, ordinals: Ints) -> tuple[Ints, Ints]:
        """Each cell's entry in the catalogue, and its position in that image."""
        entries = np.searchsorted(self.starts, ordinals, side="right") - 1
        return entries, ordinals - self.starts[entries]

    def cells_of(self, entries: Ints, step: int = 1) -> Ints:
        """The ordinals of their cells, in the order of `entries`; or of every so many."""
        ends = np.cumsum(self.counts[entries])
        cells = np.arange(0, self.counts[entries].sum(), step)
        own = np.searchsorted(ends, cells, side="right")
        return np.asarray((self.starts + self.counts)[entries[own]] + cells - ends[own])

    def select(self, entries: NDArray[Any]) -> "Catalogue":
        blocks = self.blocks[entries]
        stored = {block: self.stored[block] for block in set(blocks.tolist())}
        sizes = None if self.pixel_sizes is None else self.pixel_sizes[entries]
        spans = self.first_rows[entries], self.counts[entries]
        borrowed = {name: values[entries] for name, values in self.borrowed.items()}
        return Catalogue(self.images[entries], blocks, *spans, stored, sizes, borrowed)

    def split(self, cells: int) -> list["Catalogue"]:
        """Parts of whole images, with about this many cells in each."""
        return [self.select(entries) for _, entries in grouped(self.starts // cells)]

    def pieces(self, cells: int) -> Iterator["Catalogue"]:
        """As `split`, but a larger image is cut up: a table's one image may have millions."""
        for part in self.split(cells):
            large = part.counts > cells  # only its last can be
            if not large.all():
                yield part.select(~large)
            image = part.select(large)
            for start in range(0, image.cell_count, cells):
                counts = np.minimum(image.counts - start, cells)
                yield replace(image, first_rows=image.first_rows + start, counts=counts)

    def columns(self, folder: DataFolder) -> tuple[str, ...]:
        """The features that any image has. They differ where grey and colour images are mixed."""
        kinds = {block.columns_key: block for block in self.stored.values()}
        lists = sorted((block.columns(folder) for block in kinds.values()), key=len, reverse=True)
        return tuple(dict.fromkeys(name for names in lists for name in names))

    def learning_columns(self, folder: DataFolder, pretrained: bool) -> tuple[str, ...]:
        measured = self.columns(folder)
        described = (block.descriptions(folder) for block in self.stored.values() if pretrained)
        width = next((values.shape[1] for values in described if values is not None), 0)
        imaging = (*lighting_names(measured), PIXEL_SIZE)
        return (*measured, *imaging, *(f"{PRETRAINED}{n}" for n in range(width)))

    def features(
        self, folder: DataFolder, ordinals: Ints, columns: Sequence[str]
    ) -> NDArray[np.float32]:
        """A row per ordinal, with NaN for the features that a cell lacks."""
        plain = tuple(name for name in columns if not name.startswith(PRETRAINED))
        values, count = np.empty((len(ordinals), len(columns)), np.float32), len(plain)
        for block, wanted, rows in self._by_block(ordinals):
            own, names = folder.rows("blocks", block.key, "features", rows), block.columns(folder)
            same, places = _places(names, plain)
            values[wanted, :same] = own[:, :same]
            if same < count:
                lit = lighting_of(own, block.company(folder, rows), names)
                others = [own[:, same:], lit, np.full((len(rows), 1), np.nan, np.float32)]
                values[wanted, same:count] = np.hstack(others).take(places, axis=1)
            key = block.descriptions_key if count < len(columns) else None
            values[wanted, count:] = (
                folder.rows("descriptions", key, "values", rows) if key else np.nan
            )
        if PIXEL_SIZE in plain and self.pixel_sizes is not None:
            values[:, plain.index(PIXEL_SIZE)] = self.pixel_sizes[self.locate(ordinals)[0]]
        for name in self.borrowed.keys() & plain:
            given = self.borrowed[name][self.locate(ordinals)[0]]
            np.copyto(values[:, plain.index(name)], given, where=~np.isnan(given))
        return values

    def on_border(self, folder: DataFolder, ordinals: Ints) -> NDArray[np.bool_]:
        return self.records(folder, ordinals)["on_border"].copy()

    def records(self, folder: DataFolder, ordinals: Ints) -> NDArray[Any]:
        """A CELL_RECORD for each ordinal."""
        records = np.empty(len(ordinals), CELL_RECORD)
        for block, wanted, rows in self._by_block(ordinals):
            records[wanted] = block.cells(folder)[rows]
        return records

    def row_hashes(self, folder: DataFolder) -> list[NDArray[np.uint64]]:
        """For each feature table, those of its rows that are here."""
        tables = (self.select(entries) for _, entries in grouped(self.blocks))
        parts = (part for table in tables for part in table._by_block(np.arange(table.cell_count)))
        return [block.row_hashes(folder)[rows] for block, _, rows in parts]

    def _by_block(self, ordinals: Ints) -> Iterator[tuple[StoredBlock, Ints, Ints]]:
        entries, positions = self.locate(ordinals)
        rows = self.first_rows[entries] + positions
        for block, wanted in grouped(self.blocks[entries]):
            yield self.stored[block], wanted, rows[wanted]


def grouped(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, with the indices at which it stands."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


@lru_cache(maxsize=16)
def _places(stored: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, Ints]:
    """How many columns need no moving, and where each further one is.

    That is among the further stored ones and their lighting; -1 if it is not.
    """
    same = len(stored) if wanted[: len(stored)] == stored else 0
    index = {name: at for at, name in enumerate((*stored[same:], *lighting_names(stored)))}
    return same, np.array([index.get(name, -1) for name in wanted[same:]], np.int64)
