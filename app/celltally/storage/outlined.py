"""What passes between the rows and a task that outlines images."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from celltally.formats.folders.listing import SourceFile
from celltally.imaging.patches import Patches
from celltally.storage.blocks import StoredBlock
from celltally.storage.pixels import StoredPixels

Origin = Literal["found", "mask", "edited"]


@dataclass(frozen=True)
class Shape:
    """One outline, small enough for a row."""

    box: list[int]  # top, left, bottom, right
    bits: bytes

    @classmethod
    def of(cls, patches: Patches, index: int) -> "Shape":
        return cls(patches.boxes[index].tolist(), np.packbits(patches.patch(index) > 0).tobytes())

    def patch(self) -> NDArray[np.uint8]:
        height, width = self.box[2] - self.box[0], self.box[3] - self.box[1]
        bits = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=height * width)
        return bits.reshape(height, width)


def as_patches(shapes: list[Shape]) -> Patches:
    codes = [shape.patch().ravel() for shape in shapes]
    return Patches(
        numbers=np.arange(1, len(shapes) + 1),
        boxes=np.array([shape.box for shape in shapes], np.int32).reshape(-1, 4),
        starts=np.cumsum([0, *map(len, codes)])[:-1],
        codes=np.concatenate([np.empty(0, np.uint8), *codes]),
    )


@dataclass(frozen=True)
class Before:
    """The outlines that an image has now."""

    block_id: int
    block: StoredBlock
    first_row: int
    count: int
    in_review: dict[int, Shape]  # labelled cells that lost their outline earlier, by id


@dataclass(frozen=True)
class Field:
    image_id: int
    pixels: StoredPixels
    before: Before | None = None
    mask: SourceFile | None = None
    nucleus_mask: SourceFile | None = None


@dataclass(frozen=True)
class Outlined:
    field: Field
    origin: Origin
    count: int
    successors: dict[int, int]  # old position to new position
    given_up: dict[int, tuple[str, Shape]]  # old position to cause and outline
    returned: dict[int, int]  # cell id in review to new position


@dataclass
class OutlinedBatch:
    images: list[Outlined] = field(default_factory=list)  # in the block's order
    block: StoredBlock | None = None
    cells: NDArray[Any] = field(default_factory=lambda: np.empty(0))  # the block's cell records
    failures: dict[int, str] = field(default_factory=dict)  # by image id


@dataclass(frozen=True)
class SetSample:
    """Some images of a set, from which its recipe is estimated."""

    images: tuple[StoredPixels, ...]
    channels: tuple[str, ...]
    colour: bool
    one_cell: bool
