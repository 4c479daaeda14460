"""Pictures of each stage's cells for the report, picked at random so that they flatter nobody."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from celltally.db.tables import Image
from celltally.errors import UnlinkedError
from celltally.services import pictures
from celltally.services.cells import CellReader
from celltally.services.census import HUMAN
from celltally.services.images import in_project
from celltally.services.results import Results
from celltally.storage.catalogue import grouped

EACH = 8


@dataclass(frozen=True)
class Examples:
    labelled: list[bytes]
    predicted: list[bytes]


def examples(results: Results) -> list[Examples]:
    """For each stage, from the cells that count."""
    drawn = _draw(results)

    def crops(stage_id: int, human: bool) -> list[bytes]:
        place = results.session, results.folder, results.project
        found = []
        for _, cell in drawn[2 * stage_id + human]:
            with suppress(UnlinkedError):  # the counts stand without their pictures
                found.append(pictures.crop_png(*place, cell))
        return found

    return [Examples(crops(stage.id, True), crops(stage.id, False)) for stage in results.stages]


def _draw(results: Results) -> dict[int, list[tuple[float, int]]]:
    """Every cell gets a lot. The lowest are kept, by 2 × stage id, plus 1 if it was labelled."""
    shown, rng = _showable(results), np.random.default_rng(0)
    drawn: dict[int, list[tuple[float, int]]] = defaultdict(list)
    reader = CellReader(results.session, results.folder, results.project)
    reader.predictions.hold()
    for part in reader.parts(50_000):
        usable = np.repeat(
            [id_ in shown for id_ in part.catalogue.images.tolist()], part.catalogue.counts
        )
        usable &= results.project.count_border | ~part.records["on_border"]
        kinds = np.where(usable, 2 * part.calls.stages + (part.calls.sources == HUMAN), -1)
        lots = rng.random(len(kinds))
        for kind, rows in grouped(kinds):
            lowest = [(lots[row], part.ids[row]) for row in rows[lots[rows].argsort()[:EACH]]]
            drawn[kind] = sorted(drawn[kind] + lowest)[:EACH]
    return drawn


def _showable(results: Results) -> set[int]:
    taken = results.counts("project").census
    pictured = select(Image.id).where(in_project(results.project), Image.pixels_key.is_not(None))
    included = {image.id for image in taken.images if not taken.exclusion(image)}
    return included.intersection(results.session.scalars(pictured))
