"""The experiment's layout."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.errors import InputError
from celltally.formats.plates.plate_maps import PlateMap, read_plate_map
from celltally.formats.tables.table_files import sheets_of
from celltally.services import layout, painting, plates
from celltally.web.access import AsManager, AsViewer, Reader, Site
from celltally.web.api.bodies import Answer, CellId
from celltally.web.api.uploads import RAW_BODY

router = APIRouter()
PlateName = Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")]


class ConditionAnswer(Answer):
    name: str | None = Field(description="The treatment as the counts name it, with its dose.")
    treatment: str | None
    dose: float | None
    unit: str | None
    role: str | None
    replicate: str | None
    extra: dict[str, str]


class WellAnswer(Answer):
    well: str
    condition: ConditionAnswer
    images: int
    excluded: str | None


class PlateAnswer(Answer):
    name: str | None = Field(description="Null for the map of every plate, before any has images.")
    rows: int
    columns: int
    wells: list[WellAnswer]


@dataclass  # which is taken as it is, where a model would check each of thousands
class LooseImageAnswer:
    id: int
    name: str
    condition: ConditionAnswer


class FolderAnswer(Answer):
    name: str
    images: list[LooseImageAnswer]


class LayoutAnswer(Answer):
    plates: list[PlateAnswer]
    folders: list[FolderAnswer] = Field(description="Of the images that are on no plate.")
    without_images: list[str]
    without_entry: list[str]


class MapAnswer(Answer):
    layout: LayoutAnswer
    columns: list[str]
    treatment_columns: list[str]
    remarks: list[str]


class Change(BaseModel, extra="forbid"):
    """What is left out stays as it is, and null clears it."""

    treatment: str | None = None
    dose: float | None = Field(None, ge=0, allow_inf_nan=False)
    unit: str | None = None
    role: Literal["negative", "positive", "dose"] | None = None
    replicate: str | None = Field(None, coerce_numbers_to_str=True)


class Stroke(BaseModel, extra="forbid"):
    plates: list[PlateName | None] | None = Field(None, description="Left out: every plate.")
    wells: list[str] = Field([], max_length=1_536, description="Such as `B02`, or `A1:H3`.")
    images: list[CellId] = []
    folders: list[str] = []
    change: Change


async def _body(request: Request, _: AsManager) -> bytes:
    return await request.body()


@dataclass
class _SentMap:
    content: Annotated[bytes, Depends(_body)]
    plate: Annotated[PlateName | None, Query(description="For a map of one plate.")] = None
    treatment: Annotated[
        list[str] | None, Query(description="The columns that make up the treatment's name.")
    ] = None

    def read(self) -> PlateMap:
        return read_plate_map(sheets_of(self.content), self.treatment or ())

    def over(self, session: Session, project: Project, found: PlateMap) -> layout.Entries:
        entries, new = layout.entries(session, project), found.conditions
        new = new if self.plate is None else layout.for_plate(new, self.plate)
        return layout.with_map(entries, new, layout.imaged_plates(session, project))


SentMap = Annotated[_SentMap, Depends()]


@router.get("/layout")
def show_layout(project: AsViewer, session: Reader) -> LayoutAnswer:
    """What was done to each well, and the wells that lack images or a line in the plate map."""
    return _layout(session, project, layout.entries(session, project))


@router.post("/layout/preview", openapi_extra=RAW_BODY)
def preview_map(project: AsManager, sent: SentMap, session: Reader) -> MapAnswer:
    """The layout as it would be with this plate map. The body is the file, or pasted text."""
    found = sent.read()
    return _described(found, _layout(session, project, sent.over(session, project, found)))


@router.put("/layout", openapi_extra=RAW_BODY)
def save_map(project: AsManager, sent: SentMap, site: Site) -> MapAnswer:
    """The map replaces the layout of the plates that it names; if it names none, of all."""
    found = sent.read()
    with site.database.write() as session:
        entries = sent.over(session, project, found)
        layout.save(session, project, entries)
    return _described(found, _saved_layout(site, project))


@router.post("/layout/paint")
def paint(body: Stroke, project: AsManager, site: Site) -> LayoutAnswer:
    """Change some wells, or some images or folders that are on no plate."""
    if bool(body.wells) == bool(body.images or body.folders):
        raise InputError("Name either wells, or images and folders.")
    changes = body.change.model_dump(exclude_unset=True)
    with site.database.write() as session:
        if body.wells:
            painting.paint_wells(session, project, body.plates, body.wells, changes)
        else:
            painting.paint_images(session, project, body.images, body.folders, changes)
    return _saved_layout(site, project)


@router.delete("/layout", status_code=204)
def clear_layout(project: AsManager, site: Site) -> None:
    """Forget every treatment. Exclusions stay."""
    with site.database.write() as session:
        layout.save(session, project, {})


def _layout(session: Session, project: Project, entries: layout.Entries) -> LayoutAnswer:
    shown = plates.overview(session, project, entries)
    distinct = {id(i.condition): i.condition for folder in shown.folders for i in folder.images}
    said = {key: ConditionAnswer.model_validate(each) for key, each in distinct.items()}
    folders = [
        {
            "name": folder.name,
            "images": [
                LooseImageAnswer(i.id, i.name, said[id(i.condition)]) for i in folder.images
            ],
        }
        for folder in shown.folders
    ]
    return LayoutAnswer.model_validate(vars(shown) | {"folders": folders})


def _saved_layout(site: Site, project: Project) -> LayoutAnswer:
    """In a transaction of its own, so that labels need not wait for it."""
    with site.database.read() as session:
        return show_layout(project, session)


def _described(found: PlateMap, shown: LayoutAnswer) -> MapAnswer:
    return MapAnswer(
        layout=shown,
        columns=found.columns,
        treatment_columns=found.treatment_columns,
        remarks=found.remarks,
    )
