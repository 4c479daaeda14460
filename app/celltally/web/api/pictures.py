"""Pictures of cells and fields, and the channels that they are drawn from."""

from hashlib import sha256
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from celltally import limits
from celltally.imaging.display import Adjustment
from celltally.services import channels, pictures, projects
from celltally.web.access import AsManager, AsViewer, Reader, RowId, SignedIn, Site

router = APIRouter()
VERSION = version("celltally")  # another may draw differently
Edge = Annotated[int, Field(ge=0, le=limits.FIELD_PIXELS)]
Gain = Annotated[float, Field(ge=0, le=1_000, allow_inf_nan=False)]
Black = Annotated[float, Field(ge=-1, le=0.99, allow_inf_nan=False)]
FAINTEST = 0.001  # a smaller gain shows nothing, and may overflow


class PngResponse(Response):
    media_type = "image/png"


class LookQuery(BaseModel):
    gain: list[Gain] = Field([], description="Once per channel: its brightness. 0 hides it.")
    black: list[Black] = Field([], description="Once per channel: the share shown as black.")
    alone: int | None = Field(None, ge=1, description="Show only this channel, in grey.")

    def adjustment(self) -> Adjustment:
        gains = [gain if gain >= FAINTEST else 0 for gain in self.gain]
        return Adjustment(gains, self.black, None if self.alone is None else self.alone - 1)


class CropQuery(LookQuery):
    size: int = Field(pictures.CROP_SIZE, ge=64, le=1_024, description="The picture's side.")
    span: float = Field(1, ge=0.25, le=8, description="How much it shows, in usual crops.")
    outline: bool = True
    bar: bool = Field(False, description="Draw a scale bar.")


class FieldQuery(LookQuery):
    size: int = Field(1_024, ge=16, le=4_096, description="The longer side.")
    outlines: bool = True
    left: Edge = Field(0, description="With the next three: only this part of the image.")
    top: Edge = 0
    right: Edge | None = None
    bottom: Edge | None = None


class ChannelList(BaseModel):
    channels: list[channels.Channel]
    editable: bool


class GivenChannel(BaseModel):
    name: str
    colour: str = Field(pattern="^#[0-9a-fA-F]{6}$")


class GivenChannels(BaseModel):
    channels: list[GivenChannel] = Field(max_length=limits.CHANNELS)


@router.get("/cells/{cell_id}/crop.png", response_class=PngResponse)
def crop(
    cell_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    request: Request,
    query: Annotated[CropQuery, Query()],
) -> Response:
    """The picture that the labeller sees."""
    framing = pictures.Framing(query.size, query.span, query.outline, query.bar)
    picture = pictures.crop(session, site.folder, project, cell_id, query.adjustment(), framing)
    return _answer(request, picture)


@router.get("/cells/{cell_id}/field.png", response_class=PngResponse)
def cell_in_field(
    cell_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    request: Request,
    query: Annotated[LookQuery, Query()],
) -> Response:
    """The cell's whole field, with a frame around it."""
    picture = pictures.cell_in_field(session, site.folder, project, cell_id, query.adjustment())
    return _answer(request, picture)


@router.get("/images/{image_id}/picture.png", response_class=PngResponse)
def field_picture(
    image_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    request: Request,
    query: Annotated[FieldQuery, Query()],
) -> Response:
    part = slice(query.top, query.bottom), slice(query.left, query.right)
    drawing = query.adjustment(), query.size, query.outlines, part
    return _answer(request, pictures.field(session, site.folder, project, image_id, *drawing))


@router.get("/channels")
def list_channels(project: AsViewer, session: Reader, user: SignedIn) -> ChannelList:
    """`stored_name` is the name in the files, by which imports are matched."""
    editable = projects.role_in(session, user, project) == "manager"
    return ChannelList(channels=channels.list_channels(session, project), editable=editable)


@router.put("/channels")
def name_channels(body: GivenChannels, project: AsManager, site: Site) -> ChannelList:
    """How everyone sees the channels, in their order. Nothing else changes."""
    with site.database.write() as session:
        named = channels.rename(session, project, [(c.name, c.colour) for c in body.channels])
    return ChannelList(channels=named, editable=True)


def _answer(request: Request, picture: pictures.Picture) -> Response:
    """A browser asks before it reuses its copy: outlines and colours change, and access ends."""
    tag = f'"{sha256(repr((VERSION, picture.basis)).encode()).hexdigest()[:32]}"'
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers={"ETag": tag})
    return PngResponse(picture.png(), headers={"ETag": tag})
