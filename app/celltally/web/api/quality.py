"""Flagged fields, and excluding images and wells."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from celltally.services import layout, quality
from celltally.web.access import AsManager, AsViewer, Reader, RowId, Site

router = APIRouter()


class DoubtfulImage(BaseModel):
    id: int
    name: str
    flags: list[str]
    excluded: str | None = Field(description="Its own reason, or else its well's.")


class QualityAnswer(BaseModel):
    images: list[DoubtfulImage]


class Exclusion(BaseModel):
    reason: str | None = Field(description="Null includes it again.")


class WellExclusion(Exclusion):
    plate: str | None = Field(None, description="Needed where there are several.")
    wells: list[str] = Field(min_length=1, max_length=1_536)


@router.get("/quality")
def list_doubtful(project: AsViewer, session: Reader) -> QualityAnswer:
    """The images that are flagged or excluded. A flag excludes nothing."""
    flags, reasons = quality.flags(session, project), quality.exclusions(session, project)
    return QualityAnswer(
        images=[
            DoubtfulImage(
                id=i.id, name=i.name, flags=flags.get(i.id, []), excluded=reasons.get(i.id)
            )
            for i in layout.image_rows(session, project)
            if i.id in flags or i.id in reasons
        ]
    )


@router.put("/images/{image_id}/exclusion", status_code=204)
def exclude_image(image_id: RowId, body: Exclusion, project: AsManager, site: Site) -> None:
    with site.database.write() as session:
        quality.exclude_image(session, project, image_id, body.reason)


@router.put("/wells/exclusion", status_code=204)
def exclude_wells(body: WellExclusion, project: AsManager, site: Site) -> None:
    with site.database.write() as session:
        quality.exclude_wells(session, project, body.plate, body.wells, body.reason)
