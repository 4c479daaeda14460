"""Last step of an import: labels from a table of points."""

from celltally.errors import InputError
from celltally.formats.fields import SourceFile
from celltally.formats.points import read_points
from celltally.services import imports, points
from celltally.services.imports import Note
from celltally.worker.run import Run


def import_points(run: Run, import_id: int, file: SourceFile) -> None:
    """A table with a fault in it is named in the report, and none of it is used."""
    run.begin_step("Matching labels to cells")
    try:
        listed = read_points(file.path)
        with run.read() as session:
            matches = points.match(session, run.folder, run.project(session), import_id, listed)
        with run.write() as session:
            points.save(session, run.project(session), listed, matches.stages)
            summary = (
                f"{len(listed) - len(matches.misses):,} of {len(listed):,} points became labels."
            )
            notes = [Note("unmatched", file.name, miss) for miss in matches.misses]
            imports.add_notes(session, import_id, [*notes, Note("note", file.name, summary)])
    except InputError as error:
        with run.write() as session:
            imports.add_notes(session, import_id, [Note("failed", file.name, str(error))])
