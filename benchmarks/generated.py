"""A large project of generated features, stored as an import would store them."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import update

from celltally.db.tables import Block, Image
from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import Patches
from celltally.imaging.pretrained.description import COLUMNS
from celltally.services import imports, outlines, samples
from celltally.storage.blocks import ImageCells, save_block, save_descriptions
from celltally.storage.outlined import Field, Outlined, OutlinedBatch
from celltally.storage.pixels import StoredPixels
from tests.lab import Lab

STAGES = tuple(f"stage {number}" for number in range(1, 8))
CAUSES = 30  # the features are noisy mixtures of so many hidden quantities


def generate(lab: Lab, fields: int, cells_per_field: int) -> NDArray[np.intp]:
    """Three channels' features and the pretrained view. Returns each cell's stage, by id from 1."""
    rng = np.random.default_rng(0)
    names = measure(np.ones((3, 4, 4), np.uint8), Outlines(*np.ones((2, 4, 4), np.int32))).names
    centres = 0.6 * rng.standard_normal((len(STAGES), CAUSES), np.float32)
    mixing = rng.standard_normal((CAUSES, len(names) + COLUMNS), np.float32)
    stages = rng.integers(len(STAGES), size=(fields, cells_per_field))
    lab.set_stages(*STAGES)
    for number, own in enumerate(stages):
        values = (centres[own] + rng.standard_normal((len(own), CAUSES), np.float32)) @ mixing
        values += 3 * rng.standard_normal(values.shape, np.float32)
        store_field(lab, number, names, values)
    return stages.ravel()


def store_field(lab: Lab, number: int, names: tuple[str, ...], values: NDArray[np.float32]) -> None:
    folder, count = lab.site.folder, len(values)
    dots = Patches(
        np.arange(count) + 1,
        np.tile([0, 0, 1, 1], (count, 1)),
        np.arange(count),
        np.ones(count, np.uint8),
    )
    centres = np.random.default_rng(number).uniform(0, 2048, (count, 2))
    cells = ImageCells(dots, centres, np.zeros(count, bool), values[:, : len(names)])
    block = save_block(folder, names, [cells])
    described = save_descriptions(folder, values[:, len(names) :].astype(np.float16))
    with lab.site.database.write() as session:
        well = f"{'ABCDEFGHIJKLMNOP'[number % 384 // 24]}{number % 24 + 1:02}"
        image = Image(
            project_id=lab.project.id,
            import_id=imports.begin(session, lab.project, None, imports.ImportOptions()).id,
            sample_id=samples.ensure_well(session, lab.project, "", well).id,
            **dict.fromkeys(("name", "origin", "digest"), f"field {number}"),
            **dict.fromkeys(("width", "height", "pixels_offset"), 0),
            files=[f"field {number}"],
            channels=[],
            survey={},
            dtype="",
            colour=False,
            one_cell=False,
        )
        session.add(image)
        session.flush()
        outlined = Outlined(
            Field(image.id, StoredPixels("", 0, (0, 0, 0), "")), "found", count, {}, {}, {}
        )
        outlines.save(
            session, lab.project, OutlinedBatch([outlined], block, block.cells(folder)), 0
        )
        session.execute(update(Block).filter_by(key=block.key).values(descriptions_key=described))
