"""First step of an import: from files to stored pixels and image rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from celltally.compute.reading import ReadBatch, ReadImage, Reading, read_fields
from celltally.db.batches import weighed_batches
from celltally.db.tables import Cell, Image, ImageSet
from celltally.formats.folders.fields import FieldFiles, Grouping
from celltally.services import imports, samples
from celltally.services.imports import ImportOptions, Note
from celltally.worker.run import Run

BATCH_BYTES = 4 * 2**20
BATCH_FIELDS = 256
CRASHED = "Reading it ended the worker process: it is damaged, or too large for this computer."
_DATA_FOLDER = re.compile(r"^.*/uploads/(?=[0-9a-f]{32}$)")  # may move before an import resumes

Wanted = tuple[FieldFiles, Collection[str]]


def drop_unfinished(run: Run, keep: int | None) -> None:
    """Forget the images that an import read and never measured, except those of import `keep`."""
    with run.write() as session:
        unfinished = delete(Image).filter_by(project_id=run.job.project_id, block_id=None)
        of_tables = select(Image.id).filter_by(
            project_id=run.job.project_id, block_id=None, pixels_key=None
        )
        for column in (Cell.image_id, Image.id):  # a table that was begun is begun again
            session.execute(delete(column.class_).where(column.in_(of_tables)))
        keys = set(
            session.scalars(unfinished.where(Image.import_id != keep).returning(Image.pixels_key))
        )
        if keys:
            keys -= set(session.scalars(select(Image.pixels_key).distinct()))  # deleted ones too
        _drop_empty_sets(session, run.job.project_id)
    for key in filter(None, keys):
        run.folder.remove("pixels", key)


def _drop_empty_sets(session: Session, project_id: int) -> None:
    """Their recipes were made for other images, perhaps with another nucleus channel."""
    used = exists().where(Image.set_id == ImageSet.id)
    session.execute(delete(ImageSet).where(ImageSet.project_id == project_id, ~used))


def read_sources(run: Run, import_id: int, grouping: Grouping, options: ImportOptions) -> None:
    with run.read() as session:
        held = _Held(session, run.job.project_id, import_id)
    wanted = [(field, held.digests(field)) for field in grouping.fields if held.lacks(field)]
    run.begin_step("Reading files", len(wanted))
    with run.write() as session:
        imports.add_notes(session, import_id, (Note("failed", *p) for p in grouping.problems))
        imports.add_notes(session, import_id, (Note("skipped", *s) for s in grouping.skipped))
        imports.add_notes(session, import_id, (Note("note", *note) for note in grouping.notes))
    batches = weighed_batches(wanted, _bytes, BATCH_BYTES, BATCH_FIELDS)
    told: set[str] = set()
    how = Reading(options.one_cell_per_image, options.z, options.in_place)
    for done, batch in run.map_batches(partial(read_fields, run.folder, how), batches, _crashed):
        with run.write(advance=done) as session:
            rows = [_row(run, session, image, held.new_name(image)) for image in batch.images]
            common = {"import_id": import_id, "one_cell": options.one_cell_per_image}
            if rows:
                session.execute(insert(Image), [row | common for row in rows])
            imports.add_notes(session, import_id, _notes(batch, told))


class _Held:
    """What the project holds already."""

    def __init__(self, session: Session, project_id: int, import_id: int) -> None:
        self._names: set[str] = set()
        # With the deleted ones, which an import that is taken up again must not bring back.
        origins = session.scalars(select(Image.origin).filter_by(import_id=import_id))
        self._read = {_DATA_FOLDER.sub("", origin) for origin in origins}
        self._digests: dict[str, set[str]] = defaultdict(set)
        columns = select(Image.name, Image.files, Image.digest, Image.import_id)
        for name, files, digest, source in session.execute(
            columns.filter_by(project_id=project_id)
        ):
            self._names.add(name)
            if source != import_id:
                self._digests[PurePosixPath(files[0]).name].add(digest)

    def lacks(self, field: FieldFiles) -> bool:
        return _DATA_FOLDER.sub("", _origin(field)) not in self._read

    def digests(self, field: FieldFiles) -> Collection[str]:
        """Folders are left aside: a file is the same whichever folder above it is imported."""
        return self._digests.get(PurePosixPath(field.name).name, ())

    def new_name(self, image: ReadImage) -> str:
        """Imagers repeat their names on every plate, so another file may have this one."""
        name = f"{image.source.name} [{image.part}]" if image.part else image.source.name
        numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
        free = next(candidate for candidate in numbered if candidate not in self._names)
        self._names.add(free)
        return free


def _origin(field: FieldFiles) -> str:
    return field.files[0].path.absolute().as_uri()


def _bytes(wanted: Wanted) -> int:
    with suppress(OSError):  # reading it will name the cause
        return sum(file.path.stat().st_size for file in wanted[0].files)
    return 0


def _crashed(wanted: Wanted) -> ReadBatch:
    return ReadBatch(failures=[(wanted[0].name, CRASHED)])


def _row(run: Run, session: Session, image: ReadImage, name: str) -> dict[str, Any]:
    source, (_, height, width) = image.source, image.pixels.shape
    sample = source.well and samples.ensure_well(
        session, run.project(session), source.plate or "", source.well
    )
    return {
        "project_id": run.job.project_id,
        "name": name,
        "files": [file.name for file in source.files],
        "origin": _origin(source),
        "digest": image.digest,
        "sample_id": sample.id if sample else None,
        "site": source.site,
        "time_point": image.time.point or 0,
        "moment": image.time.moment,
        "seconds": image.time.seconds,
        "width": width,
        "height": height,
        "channels": list(image.channels),
        "colour": image.colour,
        "dtype": image.pixels.dtype,
        "pixel_size_um": image.pixel_size_um,
        "survey": image.survey,
        "quality": image.quality,
        "pixels_key": image.pixels.key,
        "pixels_offset": image.pixels.offset,
        "link": image.pixels.link and image.pixels.link.as_json(),
    }


def _notes(batch: ReadBatch, told: set[str]) -> Iterator[Note]:
    """What was done with an axis is said once, at the first file that it was done to."""
    yield from (Note("failed", name, cause) for name, cause in batch.failures)
    yield from (
        Note("duplicate", name, "It is in the project already.") for name in batch.duplicates
    )
    yield from (Note("skipped", name, "It was read with its set.") for name in batch.companions)
    for image in batch.images:
        yield from (
            Note("note", image.source.name, note) for note in image.notes if note not in told
        )
        told.update(image.notes)
