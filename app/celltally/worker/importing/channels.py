"""A project's images all have the same channels, or their measurements would not compare."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.errors import InputError
from celltally.services import imports, segmentation
from celltally.services.images import channels_fit, in_project
from celltally.services.imports import Note
from celltally.services.names import folded
from celltally.worker.run import Run

LARGEST_CROP = 3  # times the side of a model's own


def settle_channels(run: Run, import_id: int, nucleus_channel: str | None) -> None:
    """The first import's commonest channels become the project's; other images are refused."""
    with run.write() as session:
        project = run.project(session)
        new = session.scalars(select(Image).filter_by(import_id=import_id, block_id=None)).all()
        settled = session.scalar(select(Image.id).where(in_project(project)).limit(1))
        if new and not (settled or project.inherited_key):
            layouts = Counter(tuple(image.channels) for image in new)
            project.channels, project.segmentation = list(layouts.most_common(1)[0][0]), {}
        if nucleus_channel and project.channels:
            _choose(session, project, channel_index(project.channels, nucleus_channel))
        for image in new:
            if cause := _misfit(project, image):
                imports.add_notes(session, import_id, [Note("failed", image.name, cause)])
                session.delete(image)


def _choose(session: Session, project: Project, channel: int) -> None:
    """Another channel than before means that the earlier images are outlined again too."""
    chosen = segmentation.choices(project)
    if channel != chosen.nucleus_channel and len(project.channels) > 1:
        segmentation.change(session, project, replace(chosen, nucleus_channel=channel))


def channel_index(channels: Sequence[str], wanted: str) -> int:
    numbers = {str(index + 1): index for index in range(len(channels))}
    index = ({folded(name): i for i, name in enumerate(channels)} | numbers).get(folded(wanted))
    if index is None:
        listed = ", ".join(f"{i + 1} ({name})" for i, name in enumerate(channels))
        raise InputError(f"There is no channel “{wanted}”. The images have: {listed}.")
    return index


def _misfit(project: Project, image: Image) -> str | None:
    model = project.inherited if project.inherited_key else {}
    known = len(image.channels) in model.get("channels", [len(image.channels)])
    if not (known and channels_fit(image.channels, project.channels)):
        owner = "model" if model else "project"
        return (
            f"Its channels ({', '.join(image.channels)}) are not the {owner}'s "
            f"({', '.join(project.channels)}). Import it into another project."
        )
    side = model.get("crop_side")
    if side and max(image.width, image.height) > LARGEST_CROP * side:
        return (
            f"The model is for crops of one cell, at most {side} pixels wide. This is far larger."
        )
    return None
