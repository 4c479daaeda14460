"""The preview of an import, as text."""

from collections.abc import Iterator

from celltally.formats.folders.folder_preview import LeftOut, PlateFound, Preview
from celltally.formats.plates.plate_maps import listed
from celltally.formats.wells import row_name, well_at
from celltally.formats.wording import counted


def lines_of(found: Preview) -> Iterator[str]:
    yield f"{counted(found.fields, 'field')} in {counted(found.files, 'file')}."
    facts = {
        "Names": listed(found.schemes),
        "Channels": "; ".join(f"{', '.join(c.names)} ({c.fields:,})" for c in found.channels),
        "Sites": found.sites,
        "Time points": found.time_points,
        "Z planes": found.z_planes if found.z_planes > 1 else None,
        "Pixel size": listed(f"{size:.4g} µm" for size in found.pixel_sizes_um),
        "Treatments (not for crops)": listed(found.treatments),
    }
    yield from (f"{name}: {value}" for name, value in facts.items() if value)
    for plate in found.plates:
        yield from _plate(plate)
    yield from (_left_out("Skipped", each) for each in found.skipped)
    yield from (_left_out("Problem", each) for each in found.problems)
    yield from (f"Note: {note}" for note in found.notes)


def _plate(plate: PlateFound) -> Iterator[str]:
    """Each well shows its number of fields."""
    yield f"Plate {plate.name or '(no name)'}: {counted(len(plate.wells), 'well')}"
    width, columns = 1 + max(2, len(str(max(plate.wells.values())))), range(1, plate.columns + 1)
    yield "    " + "".join(f"{column:>{width}}" for column in columns)
    for row in range(1, plate.rows + 1):
        fields = (plate.wells.get(well_at(row, column) or "", ".") for column in columns)
        yield f"  {row_name(row):<2}" + "".join(f"{each:>{width}}" for each in fields)


def _left_out(kind: str, each: LeftOut) -> str:
    shown = ", ".join(each.examples[:3]) + ", …" * (each.count > 3)
    return f"{kind}, {counted(each.count, 'file')} ({shown}): {each.reason}"
