"""The import job. Each step passes over what is already saved, so a rerun goes on from there."""

from sqlalchemy import delete, select

from celltally.db.tables import Import, ImportNote, Upload
from celltally.errors import InputError
from celltally.services import jobs
from celltally.services.imports import ImportOptions
from celltally.worker.importing.cells import find_cells
from celltally.worker.importing.channels import settle_channels
from celltally.worker.importing.files import drop_unfinished, read_sources
from celltally.worker.importing.plate_maps import lay_out
from celltally.worker.importing.plates import name_plate, separate_plates
from celltally.worker.importing.points import import_points
from celltally.worker.importing.sets import sort_into_sets
from celltally.worker.importing.sources import list_sources
from celltally.worker.run import Run


def run_import(run: Run) -> None:
    with run.write() as session:
        request = session.get_one(Import, run.job.import_id)
        uploads = session.scalars(select(Upload).filter_by(import_id=request.id)).all()
        session.execute(delete(ImportNote).filter_by(import_id=request.id))
    options = ImportOptions.model_validate(request.options)
    drop_unfinished(run, keep=request.id)
    run.begin_step("Listing files")
    sources = list_sources(run.folder, options, uploads)
    if not sources:
        raise InputError("No images were found. celltally reads TIFF, PNG, JPEG and BMP.")
    read_sources(run, request.id, sources.grouping, options)
    try:
        if options.plate:
            name_plate(run, request.id, options.plate)
        settle_channels(run, request.id, options.nucleus_channel)
    except InputError:
        drop_unfinished(run, keep=None)
        raise
    if not options.plate:
        separate_plates(run, request.id)
    sort_into_sets(run, request.id)
    find_cells(run, request.id, sources.masks)
    drop_unfinished(run, keep=None)
    lay_out(run, request.id, sources, options.plate)
    for file in sources.labels:
        import_points(run, request.id, file)
    with run.write() as session:
        session.execute(delete(Upload).filter_by(import_id=request.id))
        run.finish(session, then=jobs.enqueue(session, run.project(session), "train"))
    for upload in uploads:
        run.folder.remove("uploads", upload.key)
