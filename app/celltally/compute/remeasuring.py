"""New outlines in one part of a field. A cell's features come from its own box alone, so only
the cells whose boxes reach into that part are measured again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.compute.outlining import succeed
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import Patches, cut_patches
from celltally.storage.blocks import ImageCells, save_block
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Field, Outlined, OutlinedBatch, Shape


def hull(boxes: NDArray[Any]) -> list[int]:
    return [*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()]


class Window:
    """It holds `focus`, the box that may change, and the whole of each cell that is near it."""

    def __init__(self, folder: DataFolder, field: Field, focus: Sequence[int]) -> None:
        from celltally.imaging.features import feature_names  # starts Numba

        assert field.before
        self._folder, self._field, self._before = folder, field, field.before
        block, (channels, *self._size) = field.before.block, field.pixels.shape
        self._old = block.patches(folder, field.before.first_row, field.before.count)
        self._names = feature_names(channels)
        if block.columns(folder) != self._names:  # another version measured it
            focus = [0, 0, *self._size]
        boxes = self._old.boxes
        self._near = ((boxes[:, :2] < focus[2:]) & (boxes[:, 2:] > focus[:2])).all(axis=1)
        whole = np.array(hull(np.vstack([focus, boxes[self._near]])))
        self.top, self.left = np.clip(whole[:2], 0, np.subtract(self._size, 1)).tolist()
        bottom, right = np.clip(whole[2:], 1, self._size).tolist()
        self.part = np.s_[self.top : bottom, self.left : right]
        self._shift = np.array([self.top, self.left] * 2)
        self.outlines = self._old.paint_at(np.arange(self.top, bottom), np.arange(self.left, right))

    def saved(self, pixels: NDArray[Any], outlines: Outlines) -> OutlinedBatch:
        """Of the whole field, given the window's pixels and its new outlines."""
        outlines = self._with_unused_numbers(outlines)
        cells = _joined(self._far_cells(), self._near_cells(pixels, outlines))
        block = save_block(self._folder, self._names, [cells])
        outlined = self._outlined(outlines, cells.patches.numbers)
        return OutlinedBatch([outlined], block, np.array(block.cells(self._folder)))

    def _with_unused_numbers(self, outlines: Outlines) -> Outlines:
        """A new cell's number follows the window's highest, and must follow the field's."""
        here, anywhere = int(self.outlines.cells.max()), int(self._old.numbers.max(initial=0))
        both = outlines.cells, outlines.nuclei
        return Outlines(*(np.where(each > here, each + (anywhere - here), each) for each in both))

    def _far_cells(self) -> ImageCells:
        far, block = np.flatnonzero(~self._near), self._before.block
        rows = self._before.first_row + far
        records, features = block.cells(self._folder)[rows], block.features(self._folder)[rows]
        if not len(far):
            features = np.empty((0, len(self._names)), np.float32)
        centres = np.column_stack([records["x"], records["y"]])
        return ImageCells(self._old.select(far), centres, records["on_border"], features)

    def _near_cells(self, pixels: NDArray[Any], outlines: Outlines) -> ImageCells:
        from celltally.imaging.features import measure

        found = measure(pixels, outlines)
        own = ~np.isin(found.numbers, self._old.numbers[~self._near])
        patches = cut_patches(outlines, found.numbers[own], found.boxes[own])
        boxes, centres = patches.boxes + self._shift, found.centres[own] + (self.left, self.top)
        on_border = (boxes == (0, 0, *self._size)).any(axis=1)
        return ImageCells(replace(patches, boxes=boxes), centres, on_border, found.values[own])

    def _outlined(self, outlines: Outlines, numbers: NDArray[Any]) -> Outlined:
        near, far = np.flatnonzero(self._near), np.flatnonzero(~self._near)
        cells = np.where(np.isin(outlines.cells, self._old.numbers[far]), 0, outlines.cells)
        old = self._old.select(near)
        moved = replace(old, boxes=old.boxes - self._shift)
        successors, causes, returned = succeed(moved, self._in_review(), cells, numbers)
        kept = dict(
            zip(far.tolist(), numbers.searchsorted(self._old.numbers[far]).tolist(), strict=True)
        )
        kept |= {int(near[at]): new for at, new in successors.items()}
        lost = {int(near[at]): (cause, Shape.of(old, at)) for at, cause in causes.items()}
        return Outlined(self._field, "edited", len(numbers), kept, lost, returned)

    def _in_review(self) -> dict[int, Shape]:
        """Those that lie in the window, as seen from its corner."""
        shapes = self._before.in_review.items()
        moved = {id_: Shape((s.box - self._shift).tolist(), s.bits) for id_, s in shapes}
        height, width = self.outlines.cells.shape
        return {
            id_: shape
            for id_, shape in moved.items()
            if min(shape.box) >= 0 and shape.box[2] <= height and shape.box[3] <= width
        }


def _joined(first: ImageCells, second: ImageCells) -> ImageCells:
    """In the order of their numbers."""
    both = first, second
    order = np.argsort(np.concatenate([each.patches.numbers for each in both]))

    def join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(parts)[order]

    bitmaps = [e.patches.patch(at).ravel() for e in both for at in range(len(e.centres))]
    sizes = np.array([len(bitmap) for bitmap in bitmaps], np.int64)
    patches = Patches(
        join([each.patches.numbers for each in both]),
        join([each.patches.boxes for each in both]),
        (sizes.cumsum() - sizes)[order],
        np.concatenate([np.empty(0, np.uint8), *bitmaps]),
    )
    columns = ([getattr(each, n) for each in both] for n in ("centres", "on_border", "features"))
    return ImageCells(patches, *map(join, columns))
