"""Wells, from the names that acquisition software gives to stage positions."""

import re
from collections import Counter
from collections.abc import Sequence

from celltally.formats.wells import parse_well

Place = tuple[str | None, int | None]  # well, site

# B2, B/2, WellB02, B2-Site_0, Plate_B02_0003, B2#1, B2 Region1, B/2/R1
_WELL = re.compile(
    r"(?:Well ?|.*_(?=[A-Z]\d\d_\d{4}$))?(?P<well>[A-Z]{1,2}/?\d\d?)"
    r"(?:-Site_(?P<from_zero>\d{1,6})|[ _#/-].*)?"
)


def places(names: Sequence[str | None]) -> list[Place]:
    """All the positions are in wells, or none is. `P1`, `P2`, … are no row of a plate."""
    matches = [match for name in names if (match := _WELL.fullmatch((name or "").strip()))]
    wells = [well for match in matches if (well := parse_well(match["well"]))]
    rows = {well[:-2] for well in wells}
    if len(wells) < len(names) or (len(rows) == 1 and min(rows) >= "P"):
        return [(None, None)] * len(names)
    stated = [match["from_zero"] for match in matches]
    return [
        (well, int(number) + 1 if number else site)
        for (well, site), number in zip(numbered(wells), stated, strict=True)
    ]


def numbered(wells: Sequence[str | None]) -> list[Place]:
    """Number each well's positions from 1."""
    seen: Counter[str | None] = Counter()
    found: list[Place] = []
    for well in wells:
        seen[well] += 1
        found.append((well, seen[well] if well else None))
    return found
