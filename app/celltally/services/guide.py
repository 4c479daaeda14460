"""The steps from a new project to its counts. Each is found with a query that stops early."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Select, func, literal, select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Job, Project, Stage, Vote
from celltally.services import jobs
from celltally.services.images import in_project

Step = Literal["images", "outlines", "stages", "labels", "counts"]
FIRST_LABELS = 20  # before the counts are worth a look
LEAST_STAGES = 2


@dataclass(frozen=True)
class Guide:
    done: dict[Step, bool]  # in order; a table has no outlines
    next: Step
    yours: bool  # this person's role may take it
    busy: bool  # a job is at work on that step
    has_images: bool
    labels: int  # up to `labels_wanted`
    labels_wanted: int


def guide(session: Session, project: Project, role: str | None) -> Guide | None:
    """None once the project is under way."""
    if project.under_way:
        return None
    sizes = select(Image.cell_count).where(in_project(project), Image.cell_count > 0)
    wanted = min(sum(session.scalars(sizes.limit(FIRST_LABELS))), FIRST_LABELS) or FIRST_LABELS
    labelled = select(Vote.cell_id).where(Vote.project_id == project.id, Vote.stage_id.is_not(None))
    labels = _count(session, labelled, wanted)
    done = _done(session, project, labels == wanted)
    # Only a manager can vouch for the outlines. Others need not wait, nor one who has gone on.
    asked = role == "manager" and not done["labels"]
    step = next(s for s in done if not done[s] and (s != "outlines" or asked))
    kinds = {"images": ["import"], "labels": ["train", "score"] if labels == wanted else []}
    at_work = Job.kind.in_(kinds.get(step, [])) & Job.state.in_(jobs.OPEN)
    busy = _any(session, at_work & (Job.project_id == project.id))
    yours = role == "manager" or step == "counts" or (step, role) == ("labels", "labeller")
    return Guide(done, step, yours, busy, _any(session, in_project(project)), labels, wanted)


def change(
    session: Session,
    project: Project,
    *,
    outlines_checked: bool | None = None,
    under_way: bool | None = None,
) -> Project:
    project = session.get_one(Project, project.id)
    if outlines_checked is not None:
        project.outlines_checked = outlines_checked
    if under_way is not None:
        project.under_way = under_way
    return project


def _done(session: Session, project: Project, enough_labels: bool) -> dict[Step, bool]:
    has_cells = _any(session, in_project(project) & (Image.cell_count > 0))
    found = in_project(project) & (Image.outline_origin == "found")  # and not people's own masks
    own_stages = select(Stage.id).filter_by(project_id=project.id, built_in=False)
    done: dict[Step, bool] = {
        "images": has_cells,
        "outlines": has_cells and (project.outlines_checked or not _any(session, found)),
        "stages": _count(session, own_stages, LEAST_STAGES) == LEAST_STAGES,
        "labels": enough_labels and project.model_id is not None,
        "counts": False,
    }
    return {s: is_done for s, is_done in done.items() if s != "outlines" or not project.from_tables}


def _any(session: Session, which: ColumnElement[bool]) -> bool:
    return session.scalar(select(literal(1)).where(which).limit(1)) is not None


def _count(session: Session, rows: Select[int], most: int) -> int:
    return session.scalar(select(func.count()).select_from(rows.limit(most).subquery())) or 0
