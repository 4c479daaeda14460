"""Images on no plate take their treatment from their folders, until a person says otherwise."""

from sqlalchemy import select

from celltally.db.tables import Image
from celltally.formats.folders.folder_names import folder_conditions
from celltally.formats.plates.plate_maps import listed
from celltally.formats.plates.plate_sheets import Key
from celltally.services import imports, layout
from celltally.services.imports import Note
from celltally.worker.run import Run

TOLD = "The folders were taken for treatments: {}. The Plate page changes that."


def name_conditions(run: Run, import_id: int) -> None:
    """Only where the import has several, which differ."""
    with run.write() as session:
        project = run.project(session)
        entries = layout.entries(session, project)
        own = {key: c for key, c in entries.items() if key.plate != layout.FROM_FOLDERS}
        if any(key.place and not key.place.startswith("/") for key in own):
            return  # a table of folders or images says it
        new = set(session.scalars(select(Image.id).filter_by(import_id=import_id)))
        loose = layout.placement(session, project, {}).loose
        folders = {layout.folder_of(image) for image in loose if image.id in new}
        if not (found := folder_conditions(folders)):
            return
        guessed = {Key(layout.FROM_FOLDERS, place=folder): c for folder, c in found.items()}
        layout.save(session, project, guessed | entries)
        names = sorted({condition.name or "" for condition in found.values()})
        imports.add_notes(session, import_id, [Note("note", "", TOLD.format(listed(names)))])
