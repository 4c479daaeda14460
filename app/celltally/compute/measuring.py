"""Find and measure the cells of stored images."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.imaging.display import estimate_contrast
from celltally.imaging.features import measure
from celltally.imaging.outlines import central_cell
from celltally.imaging.paper_segmentation import PaperThresholds, estimate_thresholds, segment
from celltally.imaging.patches import cut_patches
from celltally.storage.blocks import ImageCells, StoredBlock, save_block
from celltally.storage.folder import DataFolder
from celltally.storage.pixels import StoredPixels


@dataclass(frozen=True)
class Field:
    image_id: int
    pixels: StoredPixels
    one_cell: bool


@dataclass
class MeasuredBatch:
    block: StoredBlock | None = None
    counts: dict[int, int] = field(default_factory=dict)  # cells by image id, in the block's order
    failures: dict[int, str] = field(default_factory=dict)


def calibrate(
    folder: DataFolder, sample: Sequence[StoredPixels], colour: bool, nucleus_channel: int
) -> tuple[dict[str, Any], list[list[float]]]:
    """The recipe and the contrast for the set of images that the sample was drawn from."""
    images = [pixels.load(folder) for pixels in sample]
    return asdict(estimate_thresholds(images, nucleus_channel)), estimate_contrast(images, colour)


def measure_fields(
    folder: DataFolder, recipe: dict[str, Any], fields: Sequence[Field]
) -> MeasuredBatch:
    """The fields are of one set, so they have the same features and can share a block."""
    batch, found = MeasuredBatch(), []
    for one in fields:
        try:
            columns, cells = _measure(folder, recipe, one)
        except InputError as error:
            batch.failures[one.image_id] = str(error)
        else:
            found.append(cells)
            batch.counts[one.image_id] = len(cells.centres)
    if found:
        batch.block = save_block(folder, columns, found)
    return batch


def _measure(
    folder: DataFolder, recipe: dict[str, Any], one: Field
) -> tuple[tuple[str, ...], ImageCells]:
    pixels = one.pixels.load(folder)
    outlines = segment(pixels, PaperThresholds(**recipe))
    if one.one_cell:
        outlines = central_cell(outlines)
    measured = measure(pixels, outlines)
    if len(measured.numbers) > limits.CELLS_PER_FIELD:
        raise TooLargeError(f"It has more than {limits.CELLS_PER_FIELD:,} objects.")
    patches = cut_patches(outlines, measured.numbers, measured.boxes)
    return measured.names, ImageCells(
        patches, measured.centres, measured.on_border, measured.values
    )
