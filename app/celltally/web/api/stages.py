"""Stages: editing, merging and dividing them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import Project
from celltally.services import merging, stages, subclasses
from celltally.web.access import LARGEST_ID, AsManager, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import CellId

router = APIRouter()


class StageAnswer(BaseModel):
    id: int
    name: str
    parent: str | None
    colour: str
    key: str | None


class StageList(BaseModel):
    stages: list[StageAnswer]


class StageSpecs(BaseModel):
    stages: Annotated[list[stages.StageSpec], Field(max_length=limits.STAGES + 1)]


class Merge(BaseModel):
    into: int = Field(ge=0, le=LARGEST_ID, description="The id of the stage that stays.")


class Change(BaseModel):
    id: int
    stage: str
    into: str | None
    created_at: float


class Changes(BaseModel):
    changes: list[Change]


class Groups(BaseModel):
    groups: list[subclasses.Group]


class NamedGroups(BaseModel):
    stages: dict[str, Annotated[list[CellId], Field(max_length=limits.LABELS_PER_CALL)]] = Field(
        max_length=limits.STAGES, description="Each sub-stage's name, and the cells to label so."
    )


def describe_stages(session: Session, project: Project) -> list[StageAnswer]:
    listed = stages.list_stages(session, project)
    names: dict[int | None, str] = {stage.id: stage.name for stage in listed}
    return [
        StageAnswer(id=s.id, name=s.name, parent=names.get(s.parent_id), colour=s.colour, key=s.key)
        for s in listed
    ]


@router.get("/stages")
def list_stages(project: AsViewer, session: Reader) -> StageList:
    return StageList(stages=describe_stages(session, project))


@router.put("/stages")
def set_stages(body: StageSpecs, project: AsManager, site: Site) -> StageList:
    """The whole list, in order. Leaving out a stage that has labels is refused."""
    with site.database.write() as session:
        stages.set_stages(session, project, body.stages)
        return StageList(stages=describe_stages(session, project))


@router.put("/stages/{stage_id}")
def edit_stage(
    stage_id: RowId, body: stages.StageSpec, project: AsManager, site: Site
) -> StageList:
    """Rename or restyle one stage. Its labels stay with it."""
    with site.database.write() as session:
        stages.edit_stage(session, project, stage_id, body)
        return StageList(stages=describe_stages(session, project))


@router.post("/stages/{stage_id}/merge")
def merge_stage(
    stage_id: RowId, body: Merge, project: AsManager, site: Site, user: SignedIn
) -> StageList:
    """This stage's labels pass to the other, and it is removed."""
    with site.database.write() as session:
        merging.merge_stage(session, project, user, stage_id, body.into)
        return StageList(stages=describe_stages(session, project))


@router.delete("/stages/{stage_id}")
def remove_stage(stage_id: RowId, project: AsManager, site: Site, user: SignedIn) -> StageList:
    """Its cells lose their labels, until this is undone."""
    with site.database.write() as session:
        merging.merge_stage(session, project, user, stage_id, None)
        return StageList(stages=describe_stages(session, project))


@router.get("/stage-changes")
def list_changes(project: AsViewer, session: Reader) -> Changes:
    """Merges and removals, the newest first."""
    return Changes(
        changes=[
            Change(id=c.id, stage=c.stage["name"], into=c.into, created_at=c.created_at)
            for c in merging.list_changes(session, project)
        ]
    )


@router.post("/stage-changes/{change_id}/undo")
def undo_change(change_id: RowId, project: AsManager, site: Site, user: SignedIn) -> StageList:
    """Only the newest can be undone."""
    with site.database.write() as session:
        merging.undo(session, project, user, change_id)
        return StageList(stages=describe_stages(session, project))


@router.get("/stages/{stage_id}/groups")
def find_groups(
    stage_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    count: Annotated[int, Query(ge=subclasses.GROUPS[0], le=subclasses.GROUPS[-1])] = 3,
) -> Groups:
    """Clusters of this stage's cells, each with its most typical members."""
    stage = stages.get_stage(session, project, stage_id)
    return Groups(groups=subclasses.find(session, site.folder, project, stage, count))


@router.post("/stages/{stage_id}/groups")
def name_groups(
    stage_id: RowId, body: NamedGroups, project: AsManager, site: Site, user: SignedIn
) -> StageList:
    """Make sub-stages of this stage, with their first labels."""
    with site.database.write() as session:
        parent = stages.get_stage(session, project, stage_id)
        subclasses.name_groups(session, project, user, parent, body.stages)
        return StageList(stages=describe_stages(session, project))
