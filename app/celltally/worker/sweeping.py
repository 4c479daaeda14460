"""Remove the files and rows that nothing needs any more."""

import time

from sqlalchemy import Select, delete, exists, select, update
from sqlalchemy.orm import Session

from celltally.db.tables import Block, Image, Import, Job, Model, ScoreFile, Upload
from celltally.services.installation import Installation
from celltally.storage.folder import Shelf

READER_SECONDS = 60  # a request that began before a model was replaced has long opened its files
TASK_SECONDS = 3600  # a job that began before outlines were replaced has read them by now
WRITER_SECONDS = 24 * 3600  # a file that no row names may still be on its way to one
ABANDONED_SECONDS = 7 * 24 * 3600

KEYS: dict[Shelf, Select[str] | Select[str | None]] = {
    "uploads": select(Upload.key),
    "pixels": select(Image.pixels_key).distinct(),
    "blocks": select(Block.key),
    "models": select(Model.key),
    "scores": select(ScoreFile.key),
}


def sweep(site: Installation) -> None:
    now = time.time()
    with site.database.write() as session:
        dropped = _drop_rows(session, now)
    for shelf, key in [*dropped, *_orphans(site, now)]:
        site.folder.remove(shelf, key)


def _drop_rows(session: Session, now: float) -> list[tuple[Shelf, str]]:
    replaced = Model.replaced_at < now - READER_SECONDS
    scores = delete(ScoreFile).where(ScoreFile.model_id.in_(select(Model.id).where(replaced)))
    dropped: list[tuple[Shelf, str]] = [
        ("scores", key) for key in session.scalars(scores.returning(ScoreFile.key))
    ]
    dropped += [
        ("models", key) for key in session.scalars(select(Model.key).where(replaced)) if key
    ]
    session.execute(update(Model).where(replaced, Model.key.is_not(None)).values(key=None))

    in_use = exists().where(Image.block_id == Block.id)
    session.execute(
        update(Block).filter_by(unused_since=None).where(~in_use).values(unused_since=now)
    )
    blocks = delete(Block).where(Block.unused_since < now - TASK_SECONDS)
    dropped += [("blocks", key) for key in session.scalars(blocks.returning(Block.key))]

    never_started = select(Import.id).where(
        Import.created_at < now - ABANDONED_SECONDS, ~exists().where(Job.import_id == Import.id)
    )
    uploads = delete(Upload).where(Upload.import_id.in_(never_started))
    dropped += [("uploads", key) for key in session.scalars(uploads.returning(Upload.key))]

    routine = Job.import_id.is_(None) & (Job.state == "done")
    session.execute(delete(Job).where(routine, Job.finished_at < now - WRITER_SECONDS))
    return dropped


def _orphans(site: Installation, now: float) -> list[tuple[Shelf, str]]:
    """What a crash or a cancelled job left behind."""
    before = now - WRITER_SECONDS
    orphans: list[tuple[Shelf, str]] = [
        ("unfinished", key) for key in site.folder.keys("unfinished", before)
    ]
    with site.database.read() as session:
        for shelf, used in KEYS.items():
            if old := set(site.folder.keys(shelf, before)):
                orphans += [(shelf, key) for key in old.difference(session.scalars(used))]
    return orphans
