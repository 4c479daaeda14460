"""Imagers repeat their file names on every plate. Two plates' wells must not be pooled."""

from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample
from celltally.services import imports, samples
from celltally.services.imports import Note
from celltally.worker.run import Run


def separate_plates(run: Run, import_id: int) -> None:
    """Other pixels under a name that a plate already has make this import another plate."""
    with run.write() as session:
        project = run.project(session)
        placed = select(Image, Sample).join(Sample).where(Image.project_id == project.id)
        rows = session.execute(placed.where(Sample.well.is_not(None)).order_by(Image.id)).all()
        older = {(s.plate, i.files[0]) for i, s in rows if i.import_id != import_id}
        new = [(image, sample) for image, sample in rows if image.import_id == import_id]
        clashes = {s.plate: i.files[0] for i, s in new if (s.plate, i.files[0]) in older}
        for plate, file in clashes.items():
            name = _free_name(session, project, plate)
            for image, sample in new:
                if sample.plate == plate and sample.well:
                    image.sample_id = samples.ensure_well(session, project, name, sample.well).id
            cause = f"Another image has this name, so this import's wells are the plate “{name}”."
            imports.add_notes(session, import_id, [Note("note", file, cause)])


def _free_name(session: Session, project: Project, plate: str) -> str:
    taken = {sample.plate for sample in samples.by_id(session, project).values()}
    names = (f"{plate or 'Plate'} ({number})" for number in count(2))
    return next(name for name in names if name not in taken)
