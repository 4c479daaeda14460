"""The import job. Each step passes over what is already saved, so a rerun goes on from there."""

from sqlalchemy import delete, select

from celltally.db.tables import Import, ImportNote, Upload
from celltally.errors import InputError
from celltally.services import imports, jobs
from celltally.services.imports import ImportOptions, Note
from celltally.services.tables import NOT_BOTH
from celltally.worker.importing.cells import find_cells
from celltally.worker.importing.channels import settle_channels
from celltally.worker.importing.conditions import name_conditions
from celltally.worker.importing.files import drop_unfinished, read_sources
from celltally.worker.importing.model_files import adopt_model, compare_with_model, model_among
from celltally.worker.importing.plate_maps import lay_out
from celltally.worker.importing.plates import name_plate, separate_plates
from celltally.worker.importing.points import import_labels
from celltally.worker.importing.relinking import relink
from celltally.worker.importing.sets import sort_into_sets
from celltally.worker.importing.sources import Sources, list_sources
from celltally.worker.importing.tables import import_table
from celltally.worker.importing.times import number_times
from celltally.worker.run import Run

BESIDE_IMAGES = "It was not imported: a project holds images or feature tables, not both."
NOTHING = (
    "No images were found. celltally reads TIFF, CZI, ND2, LIF, OIB, OIF, OME-Zarr, PNG, "
    "JPEG and BMP. "
    "For a feature table, give the file itself and not its folder."
)


def run_import(run: Run) -> None:
    with run.write() as session:
        request = session.get_one(Import, run.job.import_id)
        uploads = session.scalars(select(Upload).filter_by(import_id=request.id)).all()
        session.execute(delete(ImportNote).filter_by(import_id=request.id))
    options = ImportOptions.model_validate(request.options)
    if options.relink:
        return relink(run, request.id, options)
    drop_unfinished(run, keep=request.id)
    run.begin_step("Listing files")
    sources = list_sources(run.folder, options, uploads)
    has_model = model_among(run, options, uploads) is not None
    if not (sources or (has_model and not options.paths)):
        raise InputError(NOTHING)
    options = adopt_model(run, options, uploads)
    _import_images(run, request.id, sources, options)
    _import_tables(run, request.id, sources, options)
    compare_with_model(run, request.id, every_image=has_model)
    are_crops = options.one_cell_per_image or options.folder_labels  # sorted by stage, if at all
    if sources.grouping.fields and not are_crops:
        name_conditions(run, request.id)
    lay_out(run, request.id, sources, options.plate)
    firsts = [field.files[0] for field in sources.grouping.fields]
    import_labels(run, request.id, options, sources.labels, firsts)
    with run.write() as session:
        session.execute(delete(Upload).filter_by(import_id=request.id))
        run.finish(session, then=jobs.enqueue(session, run.project(session), "train"))
    for upload in uploads:
        run.folder.remove("uploads", upload.key)
    return None


def _import_images(run: Run, import_id: int, sources: Sources, options: ImportOptions) -> None:
    with run.write() as session:
        if run.project(session).from_tables:
            names = [field.name for field in sources.grouping.fields]
            names += [file.name for files in sources.masks.values() for file in files]
            notes = [Note("failed", name, NOT_BOTH) for name in names]
            notes += [Note("failed", *problem) for problem in sources.grouping.problems]
            notes += [Note("skipped", *remark) for remark in sources.grouping.skipped]
            return imports.add_notes(session, import_id, notes)
    read_sources(run, import_id, sources.grouping, options)
    try:
        if options.plate:
            name_plate(run, import_id, options.plate)
        settle_channels(run, import_id, options.nucleus_channel)
    except InputError:
        drop_unfinished(run, keep=None)
        raise
    if not options.plate:
        separate_plates(run, import_id)
    if any(field.time.moment is not None for field in sources.grouping.fields):
        number_times(run, import_id)
    sort_into_sets(run, import_id)
    find_cells(run, import_id, sources.masks)
    return drop_unfinished(run, keep=None)


def _import_tables(run: Run, import_id: int, sources: Sources, options: ImportOptions) -> None:
    """Beside images it is no failure: `folder/*` also names the notes and the plate map."""
    if sources.grouping.fields:
        with run.write() as session:
            notes = (Note("note", file.name, BESIDE_IMAGES) for file in sources.tables)
            imports.add_notes(session, import_id, notes)
    else:
        for file in sources.tables:
            import_table(run, import_id, file, options)
