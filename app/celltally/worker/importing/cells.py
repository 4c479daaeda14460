"""Second step of an import: outlines for its images, found or taken from masks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from celltally.db.tables import Image
from celltally.formats.folders.fields import SourceFile
from celltally.formats.labels.masks import MaskKind, export_names, match_masks
from celltally.services import imports, segmentation
from celltally.services.imports import Note
from celltally.worker.outlining import outline_images
from celltally.worker.run import Run

FIELD_OF: dict[MaskKind, str] = {"masks": "mask", "nucleus_masks": "nucleus_mask"}
MaskFiles = Mapping[MaskKind, Sequence[SourceFile]]


def find_cells(run: Run, import_id: int, mask_files: MaskFiles) -> None:
    """Masks also apply to images that the project holds already."""
    with run.read() as session:
        project = run.project(session)
        ours = select(Image).filter_by(project_id=project.id).order_by(Image.id)
        due = ours.where(Image.block_id.is_(None) | segmentation.outdated(project))
        due_ids = set(session.scalars(due.with_only_columns(Image.id)))
        images = session.scalars(ours if mask_files else due).all()
    masks, refused, notes = _match(images, mask_files)
    wanted = [i for i in images if (i.id in due_ids or i.id in masks) and i.id not in refused]
    refused |= dict(outline_images(run, wanted, masks))
    with run.write() as session:
        notes += [Note("failed", i.name, refused[i.id]) for i in images if i.id in refused]
        imports.add_notes(session, import_id, notes)


def _match(
    images: Sequence[Image], mask_files: MaskFiles
) -> tuple[dict[int, dict[str, SourceFile]], dict[int, str], list[Note]]:
    """Each image's masks, the images to refuse with the cause, and notes on the other files."""
    exported = export_names({image.id: image.name for image in images})
    names = {image.id: [image.name, *image.files, exported[image.id]] for image in images}
    masks: dict[int, dict[str, SourceFile]] = defaultdict(dict)
    refused, notes = {}, []
    for kind, files in mask_files.items():
        matched, thing = match_masks(files, names, kind), FIELD_OF[kind].replace("_", " ")
        for image in images:
            found = matched.get(image.id, [])
            if len(found) > 1:
                refused[image.id] = (
                    f"Both {found[0].name} and {found[1].name} could be its {thing}."
                )
            elif found and image.outline_origin == "edited":
                notes.append(Note("note", image.name, "It was corrected by hand, and stays so."))
            elif found:
                masks[image.id][FIELD_OF[kind]] = found[0]
            elif image.block_id is None:  # found outlines would not compare with the others
                refused[image.id] = f"No {thing} has its name."
        used = {file for found in matched.values() for file in found}
        notes += [
            Note("skipped", f.name, f"It is no image's {thing}.") for f in files if f not in used
        ]
        if not used:
            notes.append(Note("failed", f"The {thing}s", "None is named after an image."))
    return masks, refused, notes
