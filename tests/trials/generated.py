"""A large project of generated features, stored as an import would store them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import update

from celltally.db.tables import Block, Image
from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import Patches
from celltally.imaging.pretrained.description import COLUMNS
from celltally.services import imports, outlines, samples
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.storage.blocks import ImageCells, save_block, save_descriptions
from celltally.storage.outlined import Field, Outlined, OutlinedBatch
from celltally.storage.pixels import StoredPixels
from tests.lab import Lab

STAGES = tuple(f"stage {number}" for number in range(1, 8))
CAUSES = 30  # the features are noisy mixtures of so many hidden quantities


@contextmanager
def project(cells: int) -> Iterator[tuple[Lab, NDArray[np.intp]]]:
    with TemporaryDirectory() as folder, open_installation(Settings(data=Path(folder))) as site:
        lab = Lab(site)
        yield lab, generate(lab, cells // 2_500, 2_500)


def label(lab: Lab, truth: NDArray[np.intp], ids: list[int]) -> None:
    lab.label([{"id": id_} for id_ in ids], lambda cell: STAGES[truth[cell["id"] - 1]])


def label_at_random(lab: Lab, truth: NDArray[np.intp], total: int) -> None:
    label(lab, truth, (np.random.default_rng(0).permutation(len(truth))[:total] + 1).tolist())


def generate(lab: Lab, fields: int, cells_per_field: int) -> NDArray[np.intp]:
    """Three channels' features and the pretrained view. Returns each cell's stage, by id from 1."""
    lab.set_stages(*STAGES)
    stages = []
    for number, (own, names, values) in enumerate(draw_fields(fields, cells_per_field)):
        store_field(lab, number, names, values)
        stages.append(own)
    return np.concatenate(stages)


def draw_fields(
    fields: int, cells_per_field: int
) -> Iterator[tuple[NDArray[np.intp], tuple[str, ...], NDArray[np.float32]]]:
    """Each field's stages, the names of the measured features, and all the values."""
    rng = np.random.default_rng(0)
    names = measure(np.ones((3, 4, 4), np.uint8), Outlines(*np.ones((2, 4, 4), np.int32))).names
    centres = 0.6 * rng.standard_normal((len(STAGES), CAUSES), np.float32)
    mixing = rng.standard_normal((CAUSES, len(names) + COLUMNS), np.float32)
    for own in rng.integers(len(STAGES), size=(fields, cells_per_field)):
        values = (centres[own] + rng.standard_normal((len(own), CAUSES), np.float32)) @ mixing
        values += 3 * rng.standard_normal(values.shape, np.float32)
        yield own, names, values


def store_field(
    lab: Lab, number: int, names: tuple[str, ...], values: NDArray[np.float32], well: str = ""
) -> None:
    """Unless the well is given, the fields go round a plate of 384."""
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
        well = well or f"{'ABCDEFGHIJKLMNOP'[number % 384 // 24]}{number % 24 + 1:02}"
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
