"""The job that computes the pretrained view, behind everything that people wait for."""

from collections import Counter
from functools import partial

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Session

from celltally.compute.describing import Subject, describe_block, prepare
from celltally.db.tables import Block, Cell, Image, ImageSet, Job, QueueEntry, Vote
from celltally.services import jobs
from celltally.services.images import stored_block, stored_pixels
from celltally.worker.run import Run

BLOCKS_AT_ONCE = 32  # then the order is worked out again, as people have labelled other cells


def queue_describing(run: Run, session: Session) -> Job | None:
    """Unless it is off or done. After a failure or a cancel, only a restart or Retry begins it."""
    ours = (Job.project_id == run.job.project_id) & (Job.kind == "describe")
    stopped = Job.state.in_(("failed", "cancelled")) & (Job.finished_at > run.site.opened_at)
    if run.site.settings.pretrained == "off" or session.scalar(
        select(exists().where(ours, stopped))
    ):
        return None
    if not session.scalar(select(exists().where(_undescribed(run)))):
        return None
    running = session.scalar(select(Job).where(ours, Job.state == "running"))
    return running or jobs.enqueue(session, run.project(session), "describe")


def run_describing(run: Run) -> None:
    weights = run.site.settings.weights_folder
    with run.read() as session:
        sizes = _waiting(run, session)
    if sizes:
        run.begin_step("Fetching the pretrained network")
        run.call(partial(prepare, weights))
        run.begin_step("Showing cells to the pretrained network", sum(sizes.values()))
    while sizes:
        with run.read() as session:
            subjects = {id_: _subject(session, id_) for id_ in list(sizes)[:BLOCKS_AT_ONCE]}
        present = {id_: subject for id_, subject in subjects.items() if subject}
        keys = run.map(partial(describe_block, run.folder, weights), present.values())
        for id_, key in zip(present, keys, strict=True):
            with run.write(advance=sizes[id_]) as session:
                session.execute(update(Block).filter_by(id=id_).values(descriptions_key=key))
        with run.read() as session:
            sizes = _waiting(run, session)
    with run.write() as session:
        run.finish(session, then=jobs.enqueue(session, run.project(session), "train"))


def _undescribed(run: Run) -> ColumnElement[bool]:
    return (
        (Image.block_id == Block.id)
        & (Block.project_id == run.job.project_id)
        & Block.descriptions_key.is_(None)
        & Image.pixels_key.is_not(None)
        & (Image.cell_count > 0)
    )


def _waiting(run: Run, session: Session) -> dict[int, int]:
    """The number of cells in each block: those with labelled, then queued cells first."""
    if run.site.settings.pretrained == "off":
        return {}
    sizes: Counter[int] = Counter()
    for id_, count in session.execute(select(Block.id, Image.cell_count).where(_undescribed(run))):
        sizes[id_] += count
    labelled, queued = (
        Counter(
            session.scalars(
                select(Image.block_id)
                .join(Cell)
                .join(table, table.cell_id == Cell.id)
                .where(table.project_id == run.job.project_id)
            )
        )
        for table in (Vote, QueueEntry)
    )
    return {id_: sizes[id_] for id_ in sorted(sizes, key=lambda b: (-labelled[b], -queued[b], b))}


def _subject(session: Session, block_id: int) -> Subject | None:
    images = session.scalars(select(Image).filter_by(block_id=block_id)).all()
    if not images:
        return None
    image_set = session.get_one(ImageSet, images[0].set_id)
    return Subject(
        block=stored_block(session.get_one(Block, block_id)),
        images=[(stored_pixels(image), image.first_row, image.cell_count) for image in images],
        contrast=image_set.contrast,
        colour=image_set.colour,
        crop_side=image_set.crop_side or 1,
    )
