"""Remove the files and rows that nothing needs any more."""

import time

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from celltally.db.tables import (
    Block,
    Image,
    Import,
    Job,
    Model,
    Project,
    ScoreFile,
    SketchFile,
    Snapshot,
    SnapshotBlock,
    Upload,
)
from celltally.services import downloads, entries, models
from celltally.services.installation import Installation
from celltally.storage.folder import Shelf
from celltally.worker import purging

READER_SECONDS = 60  # a request that began before a model was replaced has long opened its files
TASK_SECONDS = 3600  # a job that began before outlines were replaced has read them by now
WRITER_SECONDS = 24 * 3600  # a file that no row names may still be on its way to one
ABANDONED_SECONDS = 7 * 24 * 3600

Dropped = list[tuple[Shelf, str | None]]
# A list of columns is named for its content, so a task may take up an old one at any time.
SWEPT = {naming.shelf for naming in entries.NAMINGS} - {"columns"}
_EXPORTS_ASKED = select(Job.created_at).where(
    Job.kind.in_(("snapshot", "download")), Job.state == "running"
)


def sweep(site: Installation) -> None:
    now = time.time()
    _drop_downloads(site)
    readings = site.folder.readings(marked_after=now - READER_SECONDS)
    with site.database.write() as session:
        # An export reads the files of the moment it began at, however long it takes.
        moment = min([now, *readings, *session.scalars(_EXPORTS_ASKED)])
        steps = (_drop_scores, _drop_sketches, _drop_models, _drop_blocks, _drop_uploads)
        dropped = [entry for drop in steps for entry in drop(session, moment)]
        routine = Job.import_id.is_(None) & (Job.state == "done")
        session.execute(delete(Job).where(routine, Job.finished_at < now - WRITER_SECONDS))
    for shelf, key in [*dropped, *_purge(site, moment), *_orphans(site, now)]:
        if key:
            site.folder.remove(shelf, key)


def _drop_downloads(site: Installation) -> None:
    sizes = site.folder.sizes("downloads")
    with site.database.write() as session:
        unwanted = downloads.expire(session, sizes)
    for key in unwanted:
        site.folder.remove("downloads", key)


def _purge(site: Installation, moment: float) -> Dropped:
    """What was deleted for good. A file that it shares with other images stays."""
    if not (due := purging.given_up(site.database, moment - READER_SECONDS)):
        return []
    before = _named_files(site)
    for project_id in due:
        purging.purge(site.database, project_id)
    return list(before - _named_files(site))


def _named_files(site: Installation) -> set[entries.Entry]:
    with site.database.read() as session:
        return {(s, key) for s in SWEPT for key in entries.keys_on(session.connection(), s)}


def _drop_scores(session: Session, moment: float) -> Dropped:
    newer = aliased(Model)
    outdone = exists().where(newer.project_id == Model.project_id, newer.version > Model.version)
    unused = ScoreFile.model_id.in_(select(Model.id).where(~_in_use(), outdone | Model.withdrawn))
    _time_disuse(session, ScoreFile, unused)
    old = delete(ScoreFile).where(ScoreFile.unused_since < moment - READER_SECONDS)
    return [("scores", key) for key in session.scalars(old.returning(ScoreFile.key))]


def _drop_sketches(session: Session, moment: float) -> Dropped:
    old = delete(SketchFile).where(SketchFile.unused_since < moment - READER_SECONDS)
    return [("sketches", key) for key in session.scalars(old.returning(SketchFile.key))]


def _drop_models(session: Session, moment: float) -> Dropped:
    newer = aliased(Model)
    long_outdone = exists().where(
        newer.project_id == Model.project_id,
        newer.version >= Model.version + models.KEPT,
        newer.created_at < moment - READER_SECONDS,
    )
    needed = _in_use() | exists().where(Snapshot.model_id == Model.id)
    needed |= exists().where(ScoreFile.model_id == Model.id)  # which stay for their readers
    old = session.scalars(select(Model).where(Model.key.is_not(None), ~needed, long_outdone))
    dropped: Dropped = []
    for model in old.all():
        dropped.append(("models", model.key))
        model.key, model.report = None, {}
    return dropped


def _in_use() -> ColumnElement[bool]:
    """Published or pinned, or perhaps about to be: a pass goes on while others are trained."""
    passing = exists().where(
        Job.project_id == Project.id, Job.kind == "score", Job.state == "running"
    )
    ahead = (Project.id == Model.project_id) & (Model.id > func.coalesce(Project.model_id, 0))
    counted = (Project.model_id == Model.id) | (Project.pinned_id == Model.id)
    return exists().where(counted | (ahead & passing))


def _drop_blocks(session: Session, moment: float) -> Dropped:
    frozen = exists().where(SnapshotBlock.block_id == Block.id)
    _time_disuse(session, Block, ~exists().where(Image.block_id == Block.id) & ~frozen)
    old = delete(Block).where(Block.unused_since < moment - TASK_SECONDS)
    rows = session.execute(old.returning(Block.key, Block.descriptions_key))
    shelves: tuple[Shelf, Shelf] = ("blocks", "descriptions")
    return [entry for row in rows for entry in zip(shelves, row, strict=True)]


def _time_disuse(
    session: Session, table: type[Block | ScoreFile], unused: ColumnElement[bool]
) -> None:
    now = time.time()
    session.execute(
        update(table).where(unused, table.unused_since.is_(None)).values(unused_since=now)
    )
    session.execute(
        update(table).where(table.unused_since.is_not(None), ~unused).values(unused_since=None)
    )


def _drop_uploads(session: Session, moment: float) -> Dropped:
    never_started = select(Import.id).where(
        Import.created_at < moment - ABANDONED_SECONDS, ~exists().where(Job.import_id == Import.id)
    )
    uploads = delete(Upload).where(Upload.import_id.in_(never_started))
    return [("uploads", key) for key in session.scalars(uploads.returning(Upload.key))]


def _orphans(site: Installation, now: float) -> list[entries.Entry]:
    """What a crash or a cancelled job left behind, and cached pixels that nobody looks at."""
    before = now - WRITER_SECONDS
    unnamed: tuple[Shelf, ...] = ("unfinished", "cache")
    orphans = [(shelf, key) for shelf in unnamed for key in site.folder.keys(shelf, before)]
    with site.database.read() as session:
        for shelf in SWEPT:
            if old := set(site.folder.keys(shelf, before)):
                unused = old - entries.keys_on(session.connection(), shelf)
                orphans += [(shelf, key) for key in unused]
    return orphans
