"""A project's model as a file, and a project that starts from such a file."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, ImageSet, Project, StageChange
from celltally.errors import ConflictError, InputError
from celltally.formats.exports.model_file import Manifest, SavedSet, SavedStage, model_pieces
from celltally.imaging.segmentation.choices import Choices
from celltally.services import jobs, models, projects, stages
from celltally.services.images import channels_fit, in_project
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.models import load_training

OTHER_KIND = "A model of images does not fit a feature table, or the other way round."


def model_file(session: Session, folder: DataFolder, project: Project) -> Iterator[bytes]:
    """Of the model behind the counts."""
    model, key = models.need_published(session, project)
    training, listed = load_training(folder, key), stages.list_stages(session, project)
    names: dict[int | None, str] = {stage.id: stage.name for stage in listed}
    ours = in_project(project)
    sets = select(ImageSet).where(ImageSet.id.in_(select(Image.set_id).where(ours)))
    width, height = session.execute(
        select(func.max(Image.width), func.max(Image.height)).where(ours)
    ).one()
    origins = session.scalars(select(Image.outline_origin).where(ours).distinct())
    copied = ("review", "working_point", "count_border", "from_tables", "channels", "channel_looks")
    manifest = Manifest(
        celltally=version("celltally"),
        project=project.name,
        version=model.version,
        learner=model.learner,
        stages=[SavedStage(**vars(stage), parent=names.get(stage.parent_id)) for stage in listed],
        positive=names.get(project.positive_id),
        features=list(training.names),
        from_masks=list(origins) == ["mask"],
        segmentation=asdict(Choices(**project.segmentation)),
        sets=[
            SavedSet.model_validate(each) for each in session.scalars(sets.order_by(ImageSet.id))
        ],
        longest_side=max(width or 0, height or 0),
        **{name: getattr(training, name) for name in ("seed", "discount", "population")},
        **{name: getattr(project, name) for name in ("accept", *copied)},
    )
    known = training.select(np.isin(training.stages, [stage.id for stage in listed]))
    picked = np.broadcast_to(known.picked, known.stages.shape)
    return model_pieces(manifest, vars(known) | {"picked": picked})


def adopt(session: Session, project: Project, manifest: Manifest, key: str) -> None:
    """A project with no images also takes the model's settings, so that it outlines alike."""
    if session.scalar(select(Image.id).where(in_project(project)).limit(1)):
        _check_fit(project, manifest)
    else:
        _take_settings(session, project, manifest)
    by_age = sorted(manifest.stages, key=lambda stage: stage.id)  # the order of the model's columns
    had, specs = stages.by_name(session, project), [stages.StageSpec(s.name) for s in by_age]
    ids = {
        s.id: new.id
        for s, new in zip(by_age, stages.add_stages(session, project, specs), strict=True)
    }
    if len(had) == 1:
        specs = [stages.StageSpec(s.name, s.parent, s.colour, s.key) for s in manifest.stages]
        stages.set_stages(session, project, specs)
    if manifest.positive and not project.positive_id:
        positive = stages.named(session, project, manifest.positive)
        stages.set_positive(session, project, positive.id, manifest.working_point)
    project.pinned_id, project.inherited_key = None, key
    project.inherited = {
        "source": f"model {manifest.version} of {manifest.project}",
        "stages": list(ids.items()),
        "channels": sorted({len(each.channels) for each in manifest.sets}),
        "crop_side": manifest.longest_side if is_of_crops(manifest) else None,
    }


def let_go(session: Session, project: Project) -> None:
    """The project learns from its own labels alone again. Its stages and outlines stay."""
    project = session.get_one(Project, project.id)
    if project.inherited_key is None:
        raise ConflictError("This project has taken no model from a file.")
    project.inherited_key = project.pinned_id = None
    models.withdraw(session, project)
    jobs.enqueue(session, project, "train")


def is_of_crops(manifest: Manifest) -> bool:
    return bool(manifest.sets) and all(each.one_cell for each in manifest.sets)


def inherited_stages(session: Session, folder: DataFolder, project: Project) -> Ints:
    """Of each inherited row, after any merges; 0 where its stage was removed."""
    if project.inherited_key is None:
        return np.empty(0, np.int64)
    now = dict(map(tuple, project.inherited["stages"]))
    changes = select(StageChange).filter_by(project_id=project.id).order_by(StageChange.id)
    for change in session.scalars(changes):
        now |= {old: change.ties["into"] for old, new in now.items() if new == change.stage["id"]}
    present = {stage.id for stage in stages.list_stages(session, project)}
    rows = folder.array("models", project.inherited_key, "stages").tolist()
    return np.array([now[old] if now[old] in present else 0 for old in rows], np.int64)


def _check_fit(project: Project, manifest: Manifest) -> None:
    if project.from_tables != manifest.from_tables:
        raise InputError(OTHER_KIND)
    counts = {len(each.channels) for each in manifest.sets}
    if counts and not (
        len(project.channels) in counts and channels_fit(project.channels, manifest.channels)
    ):
        raise InputError(
            f"The model's channels ({', '.join(manifest.channels)}) are not the project's "
            f"({', '.join(project.channels)})."
        )


def _take_settings(session: Session, project: Project, manifest: Manifest) -> None:
    for name in ("channels", "channel_looks", "from_tables", "seed"):
        setattr(project, name, getattr(manifest, name))
    try:
        project.segmentation = asdict(Choices(**manifest.segmentation))
    except TypeError as error:
        raise InputError("Its settings for outlines are damaged.") from error
    chosen = manifest.model_dump(include={"learner", "accept", "review", "count_border"})
    projects.change_settings(session, project, **chosen)
    session.add_all(ImageSet(project_id=project.id, **each.model_dump()) for each in manifest.sets)
