"""Stored sketches, with the basis that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import Axes, Scale
from celltally.learning.learners import PRETRAINED
from celltally.learning.lighting import LIGHTING
from celltally.learning.sketching import Basis, Sketches
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.placement import Placement, contents_of, stored_contents

MOST_COLUMNS = 1_000  # of more, every second or third says much the same
ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Sketcher:
    columns: tuple[str, ...]
    basis: Basis
    population: int  # the project's cells when it was fitted

    @classmethod
    def fit(cls, folder: DataFolder, catalogue: Catalogue, sample: Ints) -> Self:
        """With the pretrained view only if every cell has it."""
        names = catalogue.learning_columns(folder, all_described(catalogue))
        measured = [name for name in names if not name.startswith((LIGHTING, PRETRAINED))]
        measured = measured[:: 1 + len(measured) // MOST_COLUMNS]
        columns = (*measured, *(name for name in names if name.startswith(PRETRAINED)))
        basis = Basis.of(catalogue.features(folder, sample, columns), len(measured))
        return cls(columns, basis, catalogue.cell_count)

    @classmethod
    def load(cls, folder: DataFolder, key: str) -> Self:
        columns, population, scale, axes, stand_in = (
            np.array(folder.array("sketches", key, name))
            for name in ("columns", "population", "scale", "axes", "stand_in")
        )
        both = (Axes(each[:, 0], each[:, 1:]) for each in (axes, stand_in))
        return cls(tuple(columns.tolist()), Basis(Scale(*scale), *both), int(population[0]))

    def save(self, folder: DataFolder) -> str:
        scale, axes, stand_in = self.basis.scale, self.basis.axes, self.basis.stand_in
        arrays = {
            "columns": np.array(self.columns),
            "population": np.array([self.population]),
            "scale": np.stack([scale.centre, scale.spread]),
            "axes": np.column_stack([axes.centre, axes.directions]),
            "stand_in": np.column_stack([stand_in.centre, stand_in.directions]),
        }
        return folder.save_arrays("sketches", arrays)

    @property
    def pretrained(self) -> bool:
        return self.basis.measured < len(self.columns)

    def sketch(self, folder: DataFolder, catalogue: Catalogue, ordinals: Ints) -> Sketches:
        parts = np.array_split(ordinals, 1 + len(ordinals) // ROWS_AT_ONCE)
        return np.vstack([self.basis(catalogue.features(folder, p, self.columns)) for p in parts])


def described(catalogue: Catalogue) -> NDArray[np.bool_]:
    """For each entry, whether it has the pretrained view."""
    done = [id_ for id_, block in catalogue.stored.items() if block.descriptions_key]
    return np.isin(catalogue.blocks, done)


def all_described(catalogue: Catalogue) -> bool:
    return bool(described(catalogue)[catalogue.counts > 0].all())


def save_sketches(folder: DataFolder, part: Catalogue, sketches: Sketches) -> str:
    arrays = {"images": contents_of(part), "described": described(part), "cells": sketches}
    return folder.save_arrays("sketches", arrays)


class StoredSketches:
    """`keys` are newest first. A file is open only while it is read."""

    def __init__(self, folder: DataFolder, keys: Sequence[str], catalogue: Catalogue) -> None:
        self._folder, self.keys = folder, keys
        self.placement = Placement(
            catalogue, [stored_contents(folder, "sketches", key) for key in keys]
        )

    @property
    def missing(self) -> NDArray[np.bool_]:
        """For each entry of the catalogue, as is the next."""
        return np.asarray(self.placement.file_of < 0)

    def with_view(self) -> NDArray[np.bool_]:
        """Whether it had the pretrained view when it was sketched."""
        found = np.zeros(len(self.missing), bool)
        for key, entries in zip(self.keys, self.placement.entries, strict=True):
            found[entries[(entries >= 0) & self._folder.array("sketches", key, "described")]] = True
        return found

    def unused(self) -> list[str]:
        pairs = zip(self.keys, self.placement.entries, strict=True)
        return [key for key, entries in pairs if (entries < 0).all()]

    def fill(self, sketches: Sketches, ordinals: Ints) -> None:
        """Leaves the rows of missing cells as they are."""
        for file, wanted, rows in self.placement.find(ordinals):
            sketches[wanted] = self._cells(file)[rows]

    def runs(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[Ints, Sketches]]:
        """The ordinals and sketches of the wanted cells."""
        for file, rows, ordinals in self.placement.stretches():
            if len(some := np.flatnonzero(wanted[ordinals])):
                yield some + ordinals.start, self._cells(file)[rows].take(some, axis=0)

    def _cells(self, file: int) -> Sketches:
        return self._folder.array("sketches", self.keys[file], "cells")
