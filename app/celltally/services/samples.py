"""Wells, and what was done to them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Project, Sample
from celltally.formats.plates import conditions


def by_id(session: Session, project: Project) -> dict[int, Sample]:
    return {s.id: s for s in session.scalars(select(Sample).filter_by(project_id=project.id))}


def ensure_well(session: Session, project: Project, plate: str, well: str) -> Sample:
    identity = {"project_id": project.id, "plate": plate, "well": well}
    sample = session.scalar(select(Sample).filter_by(**identity))
    if sample is None:
        sample = Sample(**identity)
        session.add(sample)
        session.flush()
    return sample


def well_name(sample: Sample | None) -> str | None:
    return f"{sample.plate} {sample.well}".strip() if sample and sample.well else None


def treatment_name(sample: Sample | None) -> str | None:
    return conditions.treatment_name(sample.treatment, sample.dose, sample.unit) if sample else None
