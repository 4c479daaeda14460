"""A naming scheme that a person writes down, such as `{well}_f{site}_{channel}.tif`."""

import re
from itertools import pairwise

from celltally.errors import InputError
from celltally.formats.folders.names import NameParts, Scheme, parts_of, stem_of
from celltally.formats.wells import parse_well, position

YOURS = Scheme("your pattern", "", "ch")
LONGEST = 200
_NUMBER, _ROW, _TEXT = r"[0-9]{1,9}+", r"a[a-f]|[a-z]", r"[^/]+?"
PLACEHOLDERS = {
    "plate": _TEXT,
    "well": rf"r[0-9]{{1,2}}c[0-9]{{1,2}}+|(?:{_ROW})(?: ?[_-] ?)?[0-9]{{1,2}}+",
    "row": rf"{_ROW}|[0-9]{{1,2}}",
    "column": r"[0-9]{1,3}+",
    "well96": _NUMBER,
    "well384": _NUMBER,
    "site": _NUMBER,
    "channel": _TEXT,
    "z": _NUMBER,
    "time": _NUMBER,
}
_COLUMNS = {"well96": 12, "well384": 24}
_FREE = ("*", "{plate}", "{channel}")
_TYPE = re.compile(r"(\.ome)?\.(\*|[a-z][a-z0-9]{1,3})$", re.IGNORECASE)


class OwnPattern:
    """With slashes it also reads the nearest folders. `*` stands for any text."""

    def __init__(self, text: str) -> None:
        text = _TYPE.sub("", text.strip().replace("\\", "/").strip("/"))
        pieces = [_in_lower_case(p) for p in re.split(r"(\{[^{}]*\}|\*)", text) if p]
        _check(text, pieces)
        self._depth = text.count("/") + 1
        self._pattern = re.compile(_expression(pieces), re.IGNORECASE)
        # With no site, the rest of the name is all that tells a well's fields apart.
        self._rest_counts = "{site}" not in pieces

    def parse(self, path: str) -> tuple[int, NameParts] | None:
        """The number of folders that it has read, and the parts; None if the name does not fit."""
        match = self._pattern.fullmatch(stem_of("/".join(path.split("/")[-self._depth :])))
        if match is None:
            return None
        found = match.groupdict()
        rest = [text for group, text in found.items() if group.startswith("rest")]
        if not found.get("channel", "0").isdecimal():
            found["dye"] = found.pop("channel")
        parts = parts_of(YOURS, found | _well(found), "")
        if parts.well is None and found.keys() & {"well", "row", *_COLUMNS}:
            return None
        field = (parts.plate, parts.well, parts.site, parts.time, self._rest_counts and rest)
        return self._depth - 1, parts._replace(field=repr(field))


def _in_lower_case(piece: str) -> str:
    return piece.lower().replace(" ", "") if piece.startswith("{") else piece


def _check(text: str, pieces: list[str]) -> None:
    named = [piece for piece in pieces if "{" in piece or "}" in piece]
    known = [f"{{{name}}}" for name in PLACEHOLDERS]
    if len(text) > LONGEST:
        raise InputError(f"A pattern has at most {LONGEST} characters.")
    if not named or (unknown := [piece for piece in named if piece not in known]):
        fault = f"has {unknown[0]}, which is not one" if named else "has none"
        raise InputError(f"The pattern {fault} of {', '.join(known)}.")
    if len(set(named)) < len(named):
        raise InputError("The pattern names a part twice. Write * for the second.")
    if ("{row}" in named) != ("{column}" in named):
        raise InputError("The pattern needs both {row} and {column}, or else {well}.")
    for one, other in pairwise(pieces):
        if {one, other} <= {"*", *known} and (one, other) != ("{row}", "{column}"):
            raise InputError(f"The pattern needs some text between {one} and {other}.")


def _expression(pieces: list[str]) -> str:
    """Free text ends where what follows it first fits, so no name can take long to refuse."""
    runs = [""]
    for number, piece in enumerate(pieces):
        runs += [""] * (piece in _FREE)
        if piece == "*":
            runs[-1] += f"(?P<rest{number}>[^/]*?)"
        elif piece.startswith("{"):
            runs[-1] += f"(?P<{piece[1:-1]}>{PLACEHOLDERS[piece[1:-1]]})"
        else:
            runs[-1] += re.escape(piece)
    return "".join(f"(?>{run})" for run in runs[:-1]) + runs[-1]


def _well(found: dict[str, str]) -> dict[str, str]:
    """Numbered wells count from 1, along the rows."""
    place = None
    if well := parse_well(found.get("well", "")):
        place = position(well)
    for group, columns in _COLUMNS.items():
        if 1 <= (number := int(found.get(group, 0))) <= int(group.removeprefix("well")):
            place = (1 + (number - 1) // columns, 1 + (number - 1) % columns)
    return {"row": str(place[0]), "column": str(place[1])} if place else {}
