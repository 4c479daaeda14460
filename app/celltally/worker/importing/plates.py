"""Imagers repeat their file names on every plate. Two plates' wells must not be pooled."""

import re
from collections.abc import Sequence
from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample
from celltally.errors import InputError
from celltally.services import imports, samples
from celltally.services.imports import Note
from celltally.worker.run import Run

CLASH = "Another image has this name, so this import's wells are the plate “{}”."
SEVERAL = "These files are from several plates. Import each by itself, or give no plate name."
Placed = Sequence[tuple[Image, Sample]]


def separate_plates(run: Run, import_id: int) -> None:
    """Other pixels under a name that a plate already has make this import another plate."""
    with run.write() as session:
        project = run.project(session)
        placed = select(Image, Sample).join(Sample).where(Image.project_id == project.id)
        rows = session.execute(placed.where(Sample.well.is_not(None)).order_by(Image.id)).all()
        older = [(image, sample) for image, sample in rows if image.import_id != import_id]
        taken = {(sample.plate, image.files[0]) for image, sample in older}
        for plate in dict.fromkeys(s.plate for i, s in rows if i.import_id == import_id):
            new = [(i, s) for i, s in rows if i.import_id == import_id and s.plate == plate]
            name = _name_so_far(run, plate, new, older)
            if file := next((i.files[0] for i, _ in new if (name, i.files[0]) in taken), None):
                name = _free_name(session, project, plate)
                imports.add_notes(session, import_id, [Note("note", file, CLASH.format(name))])
            if name != plate:
                _move(session, project, new, name)


def name_plate(run: Run, import_id: int, name: str) -> None:
    """Put the import's wells on the plate that a person named, unless they are several plates."""
    with run.write() as session:
        project = run.project(session)
        placed = select(Image, Sample).join(Sample).where(Sample.well.is_not(None))
        new = [(i, s) for i, s in session.execute(placed.where(Image.import_id == import_id))]
        homes = {(sample.plate, sample.well) for _, sample in new}
        if len(homes) > len({well for _, well in homes}):
            raise InputError(SEVERAL)
        _move(session, project, new, name)


def _name_so_far(run: Run, plate: str, new: Placed, older: Placed) -> str:
    """The rest of a folder joins the plate that its first part became."""
    uploads = run.folder.path("uploads", "").as_uri()
    folders = {_folder(image) for image, _ in new if not image.origin.startswith(uploads)}
    renamed = re.compile(rf"{re.escape(plate or 'Plate')} \(\d+\)")
    names = (s.plate for image, s in reversed(older) if _folder(image) in folders)
    return next(filter(renamed.fullmatch, names), plate)


def _folder(image: Image) -> str:
    """The folder that was imported."""
    return image.origin.rsplit("/", image.files[0].count("/") + 1)[0]


def _move(session: Session, project: Project, placed: Placed, plate: str) -> None:
    for image, sample in placed:
        image.sample_id = samples.ensure_well(session, project, plate, sample.well or "").id


def _free_name(session: Session, project: Project, plate: str) -> str:
    taken = {sample.plate for sample in samples.by_id(session, project).values()}
    names = (f"{plate or 'Plate'} ({number})" for number in count(2))
    return next(name for name in names if name not in taken)
