"""Named snapshots. Each holds its finished files, so nothing that happens later can change it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from celltally.db.tables import Job, Project, Snapshot, SnapshotBlock
from celltally.errors import ConflictError, NotFoundError
from celltally.formats.tables import parquet
from celltally.services import (
    cell_tables,
    exports,
    images,
    jobs,
    methods,
    models,
    projects,
    timeline,
)
from celltally.services.exports import Export
from celltally.services.lookup import owned
from celltally.services.names import clean_name, folded
from celltally.services.progress import Listener, Progress
from celltally.services.results import Results
from celltally.storage import snapshots as stored
from celltally.storage.folder import DataFolder

MEASURED = "measured.jsonl"  # stands in for features.csv, which would take gigabytes
NOT_HELD = "A snapshot holds no crops, GeoJSON or ROIs. Its masks and cells.csv say the same."


@dataclass(frozen=True)
class Download:
    file_name: str
    pieces: Iterator[bytes]
    files: Iterator[tuple[str, bytes]] | None = None  # instead: what its zip holds, if it is live


def ask(session: Session, project: Project, name: str, time: int | None = None) -> Snapshot:
    """Its job takes it, of this time point or the default one."""
    name = clean_name(name, "snapshot")
    if _find(session, project, name):
        raise ConflictError(f"There is already a snapshot named “{name}”. Choose another name.")
    timeline.check(session, project, time)
    job = jobs.enqueue(session, project, "snapshot")
    snapshot = Snapshot(
        project_id=project.id, name=name, job_id=job.id, contents={"time_point": time}
    )
    session.add(snapshot)
    session.flush()
    return snapshot


def list_snapshots(session: Session, project: Project) -> Sequence[Snapshot]:
    """Newest first."""
    query = select(Snapshot).filter_by(project_id=project.id).order_by(Snapshot.id.desc())
    return session.scalars(query).all()


def get_snapshot(session: Session, project: Project, snapshot_id: int) -> Snapshot:
    return owned(session, project, Snapshot, snapshot_id)


def finished(session: Session, project: Project, name: str) -> Snapshot:
    snapshot = _find(session, project, name)
    if snapshot is None:
        raise NotFoundError(f"There is no snapshot named “{name}”.")
    if snapshot.key is None:
        raise ConflictError(f"The snapshot “{snapshot.name}” is not finished. See its job.")
    return snapshot


def unfinished_job(session: Session, snapshot: Snapshot) -> Job | None:
    return None if snapshot.key else session.get(Job, snapshot.job_id)


def remove(session: Session, project: Project, snapshot_id: int) -> None:
    """A later sweep frees its files."""
    snapshot = get_snapshot(session, project, snapshot_id)
    session.execute(delete(SnapshotBlock).filter_by(snapshot_id=snapshot.id))
    session.delete(snapshot)


def download(
    session: Session,
    folder: DataFolder,
    project: Project,
    export: Export,
    name: str | None,
    listener: Listener | None = None,
) -> Download:
    """From the snapshot of this name, or with None from the project as it is now."""
    if export.what in exports.FOLDERS:
        images.need_pixels(project)
    if export.what == exports.PARQUET:
        parquet.need_pyarrow()
    if name is None:
        timeline.check(session, project, export.time)
        summed = timeline.Span.EVERY if export.what == "counts" else None
        results = Results(session, folder, project, time=export.time or summed, listener=listener)
        if export.what == "model":  # before the answer begins
            models.need_published(session, project)
        export = export.among(results.stage_names)
        name, pieces = f"{project.name}-{export.file_name}", exports.content(results, export)
        is_folder = export.what in exports.FOLDERS
        return Download(name, pieces, exports.files(results, export) if is_folder else None)
    snapshot = finished(session, project, name)
    if export.what in exports.FOLDERS and not export.what.endswith("masks"):
        raise NotFoundError(NOT_HELD)
    if export.what == "model" and not snapshot.model_id:
        raise NotFoundError("This snapshot was taken before there was a model.")
    if export.time not in (None, held := snapshot.contents["time_point"] or 1):
        raise NotFoundError(f"This snapshot is of time point {held}. Leave the time point out.")
    export = export.among(snapshot.contents["stages"])
    file_name = f"{project.name}-{snapshot.name}-{export.file_name}"
    return Download(file_name, _stored(folder, snapshot, export, Progress(folder, listener)))


def unasked_time(
    session: Session, folder: DataFolder, project: Project, export: Export
) -> Iterator[str]:
    """What to tell someone who chose no time point, if this export is of one among several."""
    if export.time is None and export.of_one_time and timeline.has_several(session, project):
        if export.what == "counts":
            yield "These counts add up all time points, as the cells do. --time chooses one."
        else:
            yield from methods.time_cautions(Results(session, folder, project))


def files(results: Results) -> list[tuple[str, Iterable[bytes]]]:
    """What to store. Each is made while it is read."""
    _, parts = cell_tables.measured(results.session, results.folder, results.project)
    made = [
        (quote(export.file_name, safe=""), exports.content(results, export))
        for export in exports.all_exports(results.stage_names)
        if export.what != "features" and (export.what != "model" or results.model)
    ]
    return [*made, (MEASURED, stored.dump_measured(parts))]


@dataclass(frozen=True)
class Frozen:
    """What a snapshot's rows say of its moment."""

    taken_at: float
    model_id: int | None
    blocks: Sequence[int]
    contents: dict[str, object]


def frozen(results: Results) -> Frozen:
    catalogue = images.catalogue(results.session, results.project)
    summary = projects.summarise(results.session, results.project)
    contents = {
        "stages": results.stage_names,
        "features": catalogue.columns(results.folder),
        "cells": results.cells,
        "time_point": results.time_point and results.time_point.time_point,
        "labels": summary.labels,
        "model_version": summary.model.version if summary.model else None,
    }
    return Frozen(results.moment, results.project.model_id, list(catalogue.stored), contents)


def keep(session: Session, snapshot_id: int, key: str, moment: Frozen) -> None:
    if snapshot := session.get(Snapshot, snapshot_id):  # it may have been deleted meanwhile
        snapshot.key, snapshot.contents = key, moment.contents
        snapshot.taken_at, snapshot.model_id = moment.taken_at, moment.model_id
        if shared := [{"snapshot_id": snapshot_id, "block_id": id_} for id_ in moment.blocks]:
            session.execute(insert(SnapshotBlock), shared)


def _find(session: Session, project: Project, name: str) -> Snapshot | None:
    return next(
        (s for s in list_snapshots(session, project) if folded(s.name) == folded(name)), None
    )


def _stored(
    folder: DataFolder, snapshot: Snapshot, export: Export, progress: Progress
) -> Iterator[bytes]:
    assert snapshot.key
    if export.what not in exports.FEATURES:
        return stored.read_member(folder, snapshot.key, quote(export.file_name, safe=""))
    parts = stored.load_measured(folder, snapshot.key, MEASURED)
    progress.expect(snapshot.contents["cells"])  # those that count, which are nearly all
    return exports.features(folder, export, snapshot.contents["features"], parts, progress)
