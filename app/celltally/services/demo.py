"""The project `demo`: a simulated plate, brought in by the same import as any other."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
import tifffile
from sqlalchemy.orm import Session

from celltally.db.tables import Job
from celltally.formats.tables.csv_text import csv_lines
from celltally.imaging.simulation import STAGES, SimulatedField, simulated_plate
from celltally.services import imports, projects, stages, uploads
from celltally.storage.folder import DataFolder, new_key

NAME = "demo"
LABELS_PER_STAGE = 8


@dataclass(frozen=True)
class Plate:
    uploads: list[tuple[uploads.Identity, str]]  # each with its key


def simulate(folder: DataFolder) -> Plate:
    fields = list(simulated_plate())
    files: list[tuple[str, imports.UploadRole, bytes]] = [
        (_file_name(field), "image", _tiff(field)) for field in fields
    ]
    files.append(("labels.csv", "labels", _first_labels(fields).encode()))
    files.append(("plate map.csv", "plate_map", _plate_map(fields).encode()))
    return Plate(
        [
            (uploads.Identity(name, role, len(data)), _upload(folder, data))
            for name, role, data in files
        ]
    )


def create(session: Session, plate: Plate) -> Job:
    project = projects.create_project(session, NAME)
    project.simulated = True
    stages.add_stages(session, project, [stages.StageSpec(name) for name in STAGES])
    request = imports.begin(session, project, None, imports.ImportOptions())
    for file, key in plate.uploads:
        uploads.record(session, project, request.id, file, key, file.size)
    return imports.start(session, project, request.id)


def _file_name(field: SimulatedField) -> str:
    return f"{field.well}_s{field.site}.tif"


def _tiff(field: SimulatedField) -> bytes:
    buffer = BytesIO()
    tifffile.imwrite(buffer, field.pixels[0])
    return buffer.getvalue()


def _plate_map(fields: list[SimulatedField]) -> str:
    wells = dict.fromkeys((f.well, f.treatment, f.dose, "µM", f.replicate) for f in fields)
    return csv_lines([("well", "treatment", "dose", "unit", "replicate"), *wells])


def _first_labels(fields: list[SimulatedField]) -> str:
    """The true stages of a few cells."""
    cells = [
        (_file_name(field), x, y, STAGES[stage])
        for field in fields
        for (x, y), stage in zip(field.centres.tolist(), field.stages.tolist(), strict=True)
    ]
    shuffled = [cells[i] for i in np.random.default_rng(0).permutation(len(cells))]
    by_stage = ([cell for cell in shuffled if cell[3] == stage] for stage in STAGES)
    chosen = [cell for cells in by_stage for cell in cells[:LABELS_PER_STAGE]]
    return csv_lines([("image", "x", "y", "label"), *chosen])


def _upload(folder: DataFolder, data: bytes) -> str:
    key = new_key()
    with folder.new_file("uploads", key) as file:
        file.write(data)
    return key
