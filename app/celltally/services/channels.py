"""The names and colours that people see. Imports match channels by the names in the files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import ImageSet, Project
from celltally.errors import InputError
from celltally.imaging.display import Rgb, channel_colours
from celltally.services.names import clean_name, folded

DARKEST = 64  # the least that a colour's strongest primary may be, of 255


@dataclass(frozen=True)
class Channel:
    stored_name: str
    name: str
    colour: str


def list_channels(session: Session, project: Project) -> list[Channel]:
    if project.from_tables:
        return []
    sets = session.scalars(select(ImageSet).filter_by(project_id=project.id).order_by(ImageSet.id))
    like = next((s for s in sets if len(s.channels) == len(project.channels) and s.recipe), None)
    usual = colours(project, like) if like else channel_colours(len(project.channels), False, None)
    return _chosen(project) or [
        Channel(name, f"Channel {name}" if name.isdecimal() else name, f"#{bytes(colour).hex()}")
        for name, colour in zip(project.channels, usual, strict=True)
    ]


def rename(session: Session, project: Project, given: Sequence[tuple[str, str]]) -> list[Channel]:
    """Takes a name and a colour for each channel, in their order."""
    if len(given) != len(stored := [] if project.from_tables else project.channels):
        raise InputError(f"Give a name and a colour for each channel. There are {len(stored)}.")
    names = [clean_name(name, "channel") for name, _ in given]
    if len(set(map(folded, names))) < len(names):
        raise InputError("Two channels have the same name.")
    for name, colour in given:
        if max(_rgb(colour)) < DARKEST:
            raise InputError(f"The colour of “{name}” is too dark to be seen on black.")
    chosen = list(map(Channel, stored, names, (colour.lower() for _, colour in given)))
    session.get_one(Project, project.id).channel_looks = list(map(asdict, chosen))
    return chosen


def colours(project: Project, image_set: ImageSet) -> list[Rgb]:
    chosen, count = _chosen(project), len(image_set.channels)
    if len(chosen) == count:  # grey and colour pictures may share a project
        return [_rgb(channel.colour) for channel in chosen]
    return channel_colours(count, image_set.colour, image_set.recipe["nucleus_channel"])


def _chosen(project: Project) -> list[Channel]:
    """A project that was emptied may have other channels by now."""
    chosen = [Channel(**look) for look in project.channel_looks]
    return chosen if [channel.stored_name for channel in chosen] == project.channels else []


def _rgb(colour: str) -> Rgb:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue
