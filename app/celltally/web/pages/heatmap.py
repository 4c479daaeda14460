"""One plate's wells, shaded by a stage's share or by the number of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from celltally.formats.wells import plate_shape, row_name, well_at
from celltally.services import samples
from celltally.services.counts import CountRow
from celltally.services.well_counts import Well
from celltally.web.pages.charts import Axis, count_axis, rising_share_axis

State = Literal["counted", "unimaged", "cellless", "unstaged", "excluded"]


@dataclass(frozen=True)
class Square:
    well: str
    state: State
    row: CountRow | None = None
    treatment: str | None = None
    value: float = 0


@dataclass(frozen=True)
class Heatmap:
    plates: list[str]
    plate: str
    of_cells: bool  # not of a share
    rows: dict[str, list[Square]]
    scale: Axis


def heatmap(wells: Sequence[Well], plate: str | None, column: int | None) -> Heatmap | None:
    """`column` is the stage's place, or None for the number of cells."""
    plates = list(dict.fromkeys(well.sample.plate for well in wells))
    if not plates:
        return None
    plate = plate if plate is not None and plate in plates else plates[0]
    squares = [_square(well, column) for well in wells]
    # All plates share one scale, so that a colour keeps its meaning from plate to plate.
    values = [square.value for square in squares if square.state == "counted"]
    scale = (
        count_axis("", int(max(values, default=0)))
        if column is None
        else rising_share_axis("", values)
    )
    own = {s.well: s for s, well in zip(squares, wells, strict=True) if well.sample.plate == plate}
    return Heatmap(plates, plate, column is None, _grid(own), scale)


def _square(well: Well, column: int | None) -> Square:
    row = well.rows[column or 0]
    value = row.total if column is None else row.fraction
    state: State = "unstaged" if value is None else "counted"
    if row.excluded or not row.total:
        state = "excluded" if row.excluded else "cellless"
    return Square(
        well.sample.well or "", state, row, samples.treatment_name(well.sample), value or 0
    )


def _grid(imaged: dict[str, Square]) -> dict[str, list[Square]]:
    def square(row: int, column: int) -> Square:
        well = well_at(row, column) or ""
        return imaged.get(well) or Square(well, "unimaged")

    rows, columns = (range(1, size + 1) for size in plate_shape(imaged))
    return {row_name(row): [square(row, column) for column in columns] for row in rows}
