"""An import that adds nothing, but points images that are read in place at their new folder."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from sqlalchemy import update

from celltally.compute.relinking import Files, find_again
from celltally.db.batches import weighed_batches
from celltally.db.tables import Image
from celltally.errors import InputError
from celltally.services import imports, jobs, links
from celltally.services.imports import ImportOptions, Note
from celltally.worker.importing.files import BATCH_FIELDS
from celltally.worker.run import Run

BATCH_BYTES = 256 * 2**20
NONE_IN_PLACE = "No image of this project is read in place."
NOT_THERE = "Its files are not in this folder, or are not the ones that were imported."


def relink(run: Run, import_id: int, options: ImportOptions) -> None:
    """Images whose files are in order stay as they are."""
    with run.read() as session:
        linked = list(links.linked_images(session, run.project(session)))
    if not linked:
        raise InputError(NONE_IN_PLACE)
    sharing = defaultdict(list)  # a file of many positions is compared once
    for image in linked:
        if image.fault:
            sharing[image.link.files, image.digest].append(image)
    run.begin_step("Looking for the files", len(sharing))
    lost = [(images[0].link, images[0].digest) for images in sharing.values()]
    batches = list(
        weighed_batches(lost, lambda e: sum(f.size for f in e[0].files), BATCH_BYTES, BATCH_FIELDS)
    )
    answers = run.map(partial(find_again, options.paths[0], options.within), batches)
    count = 0
    for batch, found in zip(batches, answers, strict=True):
        images = [sharing[link.files, digest] for link, digest in batch]
        count += _save(run, import_id, list(zip(images, found, strict=True)))
    with run.write() as session:
        told = f"Relinked: {count:,} of {sum(map(len, sharing.values())):,} images that needed it."
        imports.add_notes(session, import_id, [Note("note", "", told)])
        run.finish(session, then=jobs.enqueue(session, run.project(session), "train"))


def _save(run: Run, import_id: int, found: list[tuple[list[links.Linked], Files | None]]) -> int:
    pairs = [(image, files) for images, files in found for image in images]
    with run.write(advance=len(found)) as session:
        for image, files in pairs:
            if files:
                link = replace(image.link, files=files).as_json()
                session.execute(update(Image).filter_by(id=image.id).values(link=link))
        failed = (Note("failed", image.name, NOT_THERE) for image, files in pairs if not files)
        imports.add_notes(session, import_id, failed)
    return sum(files is not None for _, files in pairs)
