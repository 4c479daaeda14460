"""The names of wells, and the plates that hold them. Rows and columns count from 1."""

import re
from collections.abc import Iterable

PLATES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48))  # rows × columns
_LETTERED = re.compile(r"([a-z]{1,2})[\s_/.:-]*([0-9]{1,3})(?:\.0+)?")
_NUMBERED = re.compile(r"r([0-9]{1,3})[\s_-]*c([0-9]{1,3})")
_RANGE = re.compile(r"(.{2,8}?)\s*(?:[:–-]|\.\.|to)\s*([a-zA-Z].{1,7})")


def row_name(row: int) -> str:
    return "A" * (row > 26) + chr(ord("A") + (row - 1) % 26)


_ROWS = {row_name(row).lower(): row for row in range(1, PLATES[-1][0] + 1)}


def row_number(letters: str) -> int | None:
    return _ROWS.get(letters.lower())


def well_at(row: int, column: int) -> str | None:
    """The padded name, such as `B02`, if the largest plate has such a well."""
    rows, columns = PLATES[-1]
    return f"{row_name(row)}{column:02}" if 1 <= row <= rows and 1 <= column <= columns else None


def parse_well(text: str) -> str | None:
    """`A1`, `A01`, ` a1`, `A - 1` and `r01c01` are all `A01`."""
    text = text.strip(" \"'").lower()
    if match := _NUMBERED.fullmatch(text):
        return well_at(int(match[1]), int(match[2]))
    match = _LETTERED.fullmatch(text)
    return well_at(_ROWS.get(match[1], 0), int(match[2])) if match else None


def parse_wells(text: str) -> list[str]:
    """One well, or a block given by its corners, such as `A1:B3`. Empty for anything else."""
    if well := parse_well(text):
        return [well]
    match = _RANGE.fullmatch(text)
    corners = [position(well) for well in map(parse_well, match.groups() if match else ()) if well]
    if len(corners) < 2:
        return []
    rows, columns = (range(min(ends), max(ends) + 1) for ends in zip(*corners, strict=True))
    return [well for row in rows for column in columns if (well := well_at(row, column))]


def position(well: str) -> tuple[int, int]:
    """The row and column of a padded name."""
    return _ROWS[well[:-2].lower()], int(well[-2:])


def plate_shape(wells: Iterable[str]) -> tuple[int, int]:
    """The smallest plate that has these wells."""
    places = [position(well) for well in wells]
    return next(
        (rows, columns)
        for rows, columns in PLATES
        if all(row <= rows and column <= columns for row, column in places)
    )
