"""A step of an import: its plate maps, and the project's layout for its images."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample
from celltally.errors import InputError
from celltally.formats.folders.fields import SourceFile
from celltally.formats.plates.plate_maps import listed, read_plate_map
from celltally.formats.tables.table_files import read_sheets
from celltally.services import imports, layout, plates
from celltally.services.imports import Note
from celltally.worker.importing.sources import Sources
from celltally.worker.run import Run

LISTED = 100  # wells in one note; the Plate page has them all


def lay_out(run: Run, import_id: int, sources: Sources, plate: str | None) -> None:
    """A map with a fault in it is named in the report, and none of it is used."""
    with run.write() as session:
        project = run.project(session)
        entries, notes = layout.entries(session, project), []
        imaged = layout.placement(session, project, entries).plates
        # The next plate's map must not rewrite the plates that came before it.
        own = _own_plates(session, project, import_id, sources) if entries else set()
        for file in sources.plate_maps:
            new, told = _read(file)
            if plate:
                new = layout.for_plate(new, plate)
            elif own and own != set(imaged):
                new = layout.on_plates(new, own)
            entries = layout.with_map(entries, new, imaged)
            notes += told
        if entries:
            layout.save(session, project, entries)
            notes += _unmatched(plates.overview(session, project, entries))
        imports.add_notes(session, import_id, notes)


def _read(file: SourceFile) -> tuple[layout.Entries, list[Note]]:
    try:
        found = read_plate_map(read_sheets(file.path))
    except InputError as error:
        return {}, [Note("failed", file.name, str(error))]
    treatments = {condition.name for condition in found.conditions.values()} - {None}
    summary = f"Entries: {len(found.conditions):,}. Treatments: {len(treatments):,}."
    return found.conditions, [Note("note", file.name, text) for text in (summary, *found.remarks)]


def _own_plates(session: Session, project: Project, import_id: int, sources: Sources) -> set[str]:
    """Those of the import's files, also of the ones that the project held already."""
    origins = {field.files[0].path.absolute().as_uri() for field in sources.grouping.fields}
    query = select(Sample.plate, Image.import_id, Image.origin).join(Image)
    rows = session.execute(query.where(Sample.project_id == project.id, Sample.well.is_not(None)))
    return {plate for plate, source, origin in rows if source == import_id or origin in origins}


def _unmatched(overview: plates.Overview) -> Iterator[Note]:
    if names := overview.without_images:
        yield Note("note", "In the plate map, with no images", listed(names, LISTED))
    if names := overview.without_entry:
        yield Note("note", "Imaged, but with no treatment", listed(names, LISTED))
