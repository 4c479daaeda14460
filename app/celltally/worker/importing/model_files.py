"""Start from another project's model, and say where the new cells are unlike its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sqlalchemy import select

from celltally.compute.inheriting import Differences, differences, store
from celltally.compute.outlining import calibrate
from celltally.db.tables import Image, ImageSet, Upload
from celltally.errors import InputError
from celltally.formats.folders.fields import SourceFile
from celltally.formats.wording import percent
from celltally.imaging.segmentation.choices import Choices
from celltally.services import images, imports, lighting, model_files, models, segmentation
from celltally.services.imports import ImportOptions, Note
from celltally.storage.blocks import heading_of
from celltally.worker.run import Run

WORTH_SAYING, NEARLY_ALL = 0.25, 0.9  # of the cells
LOWERED = (
    "Their confidence is lowered and the intervals are wider. Label some of them to mend that."
)
NO_MASKS = "It learned from imported masks, and these cells were outlined by celltally."


def adopt_model(run: Run, options: ImportOptions, uploads: Sequence[Upload]) -> ImportOptions:
    """Returns the options as the model needs them."""
    if (file := model_among(run, options, uploads)) is None:
        return options
    try:
        manifest, key = run.call(partial(store, run.folder, file.path))
        with run.write() as session:
            model_files.adopt(session, run.project(session), manifest, key)
            if (
                manifest.from_masks
                and options.paths
                and not (options.masks or options.nucleus_masks)
            ):
                imports.add_notes(
                    session, run.job.import_id or 0, [Note("note", file.name, NO_MASKS)]
                )
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    crops = options.one_cell_per_image or model_files.is_of_crops(manifest)
    return options.model_copy(update={"one_cell_per_image": crops})


def model_among(run: Run, options: ImportOptions, uploads: Sequence[Upload]) -> SourceFile | None:
    sent = [
        SourceFile(run.folder.path("uploads", u.key), u.name) for u in uploads if u.role == "model"
    ]
    return (
        SourceFile(options.model, options.model.name) if options.model else next(iter(sent), None)
    )


def compare_with_model(run: Run, import_id: int, every_image: bool) -> None:
    """Also for images that join a project which has a model of its own."""
    with run.read() as session:
        project = run.project(session)
        model, cells = models.wanted(session, project), images.catalogue(session, project)
        key = project.inherited_key if every_image or model is None else model.key
        cells = lighting.lit(session, run.folder, project, cells) if key else cells
        new = session.scalars(select(Image.id).filter_by(import_id=import_id)).all()
    cells = cells if every_image else cells.select(np.isin(cells.images, new))
    if key is None or not cells.cell_count:
        return
    found = run.call(partial(differences, run.folder, key, cells))
    if every_image and found.strange > NEARLY_ALL and _swapped(run, import_id):
        return
    with run.write() as session:
        if found.missing and project.from_tables:
            model_files.let_go(session, run.project(session))
            lacking = f"The table lacks: {', '.join(map(heading_of, found.missing[:10]))}."
            cause = model_files.OTHER_KIND if project.inherited.get("channels") else lacking
            notes = [Note("failed", "The model", f"It was not used. {cause}")]
        else:
            notes = [Note("note", "The model", text) for text in _warnings(found)]
        imports.add_notes(session, import_id, notes)


def _swapped(run: Run, import_id: int) -> bool:
    """Channels with no telling name show their order only by where the nuclei are."""
    with run.read() as session:
        project = run.project(session)
        of_new = select(ImageSet).join(Image).where(Image.import_id == import_id).limit(1)
        image_set, chosen = session.scalar(of_new), segmentation.choices(project)
        if image_set is None or image_set.colour or len(image_set.channels) < 2:
            return False
        sample, theirs = segmentation.sample_of(session, image_set), chosen.nucleus_channel
    ours = run.call(partial(calibrate, run.folder, sample, Choices()))[0]["nucleus_channel"]
    if theirs is None or ours in (theirs, None):
        return False
    cause = (
        f"It was not used. Its nuclei are in channel {project.channels[theirs]}, and these images "
        f"have theirs in channel {project.channels[ours]}: the channels seem to be swapped."
    )
    with run.write() as session:
        model_files.let_go(session, run.project(session))
        imports.add_notes(session, import_id, [Note("failed", "The model", cause)])
        segmentation.apply(session, project, replace(chosen, nucleus_channel=ours))
    return True


def _warnings(found: Differences) -> Iterator[str]:
    if found.strange < WORTH_SAYING:
        return
    causes = [kind for kind, share in found.causes.items() if share >= WORTH_SAYING]
    if "pixel size" in causes:
        yield "These pixels are {:.3g} µm wide, and it learned on {:.3g} µm.".format(
            *found.pixel_sizes
        )
    if "brightness" in causes:
        factors = ", ".join(f"{factor:.2g}" for factor in found.brightness)
        yield f"These cells' signal is {factors} times that of the cells it learned from."
    how = f" in {' and '.join(causes)}" if causes else ""
    yield f"{percent(found.strange)} of the new cells are unlike those it knows{how}. {LOWERED}"
