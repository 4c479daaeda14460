"""Cells as other programs take them: crops, QuPath's objects and ImageJ's ROIs."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.formats.labels.crop_files import crop_name, crop_tiff, cut_crop
from celltally.formats.labels.drawn_cells import DrawnCell
from celltally.formats.labels.geojson import geojson
from celltally.formats.labels.masks import export_stems
from celltally.formats.labels.points import PREDICTED_SOURCES
from celltally.imaging.patches import Patches
from celltally.imaging.tracing import trace
from celltally.services import images, stages
from celltally.services.cells import CellReader, CellRow
from celltally.services.progress import Progress
from celltally.storage.folder import DataFolder

NO_STAGE_COLOUR = "#ffff00"
Files = Iterator[tuple[str, bytes]]  # each with its relative name
Cells = list[tuple[int, CellRow]]  # each with its position in its image


class CellFiles:
    """They hold the cells of cells.csv. Only one field is in memory at a time."""

    def __init__(
        self, session: Session, folder: DataFolder, project: Project, progress: Progress
    ) -> None:
        self._session, self._folder, self._project = session, folder, project
        self._reader = CellReader(session, folder, project)
        self._reader.predictions.hold()
        self._progress = progress
        progress.expect(self._reader.catalogue.cell_count)
        listed = stages.list_stages(session, project)
        self._lineages = stages.lineages(listed)
        self._colours = {stage.name: stage.colour for stage in listed}

    def crops(self, stage: str | None) -> Files:
        """Of all cells, or of this stage and those under it."""
        for _, image, patches, cells in self._fields():
            wanted = [(at, c) for at, c in cells if not stage or stage in self._lineage(c)]
            self._progress.advance(len(cells) - len(wanted))
            if not wanted:
                continue
            pixels = images.stored_pixels(image).load(self._folder)
            for index, cell in self._progress.counting(wanted):
                name = crop_name(cell.id, self._lineage(cell), cell.source in PREDICTED_SOURCES)
                crop = cut_crop(pixels, patches.boxes[index].tolist())
                yield name, crop_tiff(crop, image.channels, image.colour, image.pixel_size_um)

    def qupath(self) -> Files:
        for stem, image, patches, cells in self._fields():
            yield f"{stem}.geojson", geojson(self._drawn(image, patches, cells))

    def rois(self) -> Files:
        """A field with no cells has no file, as ImageJ cannot open an empty zip."""
        from celltally.formats.labels.rois import roi_zip  # seldom needed

        for stem, image, patches, cells in self._fields():
            if cells:
                yield f"{stem}.zip", roi_zip(self._drawn(image, patches, cells))

    def _fields(self) -> Iterator[tuple[str, Image, Patches, Cells]]:
        query = select(Image.id, Image.name).where(images.in_project(self._project))
        names = dict(self._session.execute(query.order_by(Image.id)).all())
        for image_id, stem in export_stems(names).items():
            image = self._session.get_one(Image, image_id)
            cells = enumerate(self._reader.rows(image))
            counted = [(at, c) for at, c in cells if self._project.count_border or not c.on_border]
            self._progress.advance(image.cell_count - len(counted))
            yield stem, image, images.patches(self._session, self._folder, image), counted

    def _lineage(self, cell: CellRow) -> list[str]:
        return self._lineages[cell.stage] if cell.stage else []

    def _drawn(self, image: Image, patches: Patches, cells: Cells) -> Iterator[DrawnCell]:
        traced = trace(patches.select(np.array([index for index, _ in cells], int)))
        for (_, cell), rings in zip(self._progress.counting(cells), traced, strict=True):
            colour = self._colours[cell.stage] if cell.stage else NO_STAGE_COLOUR
            said = (self._lineage(cell), colour, cell.source, cell.confidence)
            yield DrawnCell(cell.id, image.name, *said, *rings)
