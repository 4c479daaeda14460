"""What a feature table says of each cell beside its numbers: its image, its label and its id."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.features.column_roles import Column, Role
from celltally.formats.features.number_columns import value_error
from celltally.formats.labels.points import Point
from celltally.formats.plates import plate_headings
from celltally.formats.plates.conditions import Condition
from celltally.formats.plates.plate_maps import read_plate_map
from celltally.formats.plates.plate_sheets import Key
from celltally.formats.tables.csv_text import unguarded
from celltally.formats.tables.table_files import Row, Sheet
from celltally.formats.wells import parse_well

ID_LENGTH = 64
_CONDITION: tuple[Role, ...] = ("treatment", "dose", "unit", "replicate", "line")
_PLACE: tuple[Role, ...] = ("plate", "well", "image", "file", *_CONDITION)
_LABEL: tuple[Role, ...] = ("label", "parent", "grandparent", "source")
_BLANK = ("NA", "NaN", "nan", "#N/A", "<NA>")  # as R, pandas and spreadsheets write an empty cell


class Place(NamedTuple):
    """The rows that become one image of the project. Any of its names may be empty."""

    plate: str
    well: str
    image: str
    file: str
    condition: Condition


class RowFacts:
    """Each distinct text is looked at once, and rows only carry its number."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = {column.role: column for column in columns}
        self._seen: dict[tuple[Role, ...], dict[tuple[str, ...], int]] = {_PLACE: {}, _LABEL: {}}
        self._places: dict[tuple[str, ...], int] = {}
        self._firsts: list[tuple[int, dict[Role, str]]] = []
        self._wells: dict[tuple[str, str], tuple[int, dict[Role, str]]] = {}
        self._labels: dict[tuple[str, ...], int] = {}
        self.labels: list[Point] = []

    def read(self, lines: Sequence[int], cells: Sequence[Sequence[str]]) -> list[NDArray[Any]]:
        """For each row: its place's number, its label's or -1, and its id."""
        ids = cells[self._columns["id"].index] if "id" in self._columns else ()
        return [
            self._codes(_PLACE, lines, cells),
            self._codes(_LABEL, lines, cells),
            np.array([_tidy(id_).encode()[:ID_LENGTH] for id_ in ids] or [b""] * len(lines)),
        ]

    def places(self, separator: str) -> list[Place]:
        firsts: dict[tuple[str, ...], int] = {}
        for line, facts in self._firsts:
            firsts.setdefault(_said(facts), line)
        conditions = self._conditions(firsts, separator)
        return [
            Place(
                f["plate"], f["well"], f["image"], f["file"], conditions.get(_said(f), Condition())
            )
            for _, f in self._firsts
        ]

    def _codes(
        self, roles: tuple[Role, ...], lines: Sequence[int], cells: Sequence[Sequence[str]]
    ) -> NDArray[np.int32]:
        blank, seen, codes = [""] * len(lines), self._seen[roles], []
        texts = [cells[self._columns[r].index] if r in self._columns else blank for r in roles]
        for line, key in zip(lines, zip(*texts, strict=True), strict=True):
            if key not in seen:
                facts = {r: self._clean(line, r, text) for r, text in zip(roles, key, strict=True)}
                seen[key] = (self._place if roles == _PLACE else self._label)(line, facts)
            codes.append(seen[key])
        return np.array(codes, np.int32)

    def _clean(self, line: int, role: Role, written: str) -> str:
        text, longest = _tidy(written), 1_000 if role in ("image", "file") else limits.NAME_LENGTH
        if len(text) > longest:
            raise self._error(line, role, text, f"is over {longest:,} characters long.")
        if any(unicodedata.category(character) == "Cc" for character in text):
            raise self._error(line, role, text, "holds a control character.")
        if role == "well" and text and not parse_well(text):
            raise self._error(line, role, text, "is not a well, such as B02.")
        return (parse_well(text) or "") if role == "well" else text

    def _place(self, line: int, facts: dict[Role, str]) -> int:
        facts["image"] = facts["image"].replace("\\", "/")
        # A well has one treatment. Without wells, rows that were treated differently stay apart.
        treated = () if facts["well"] else _said(facts)
        key = (
            facts["plate"].casefold(),
            facts["well"],
            facts["image"],
            *map(str.casefold, treated),
        )
        if key not in self._places:
            if len(self._places) == limits.FEATURE_TABLE_IMAGES:
                raise TooLargeError(f"A table may name at most {len(self._places):,} images.")
            self._places[key] = len(self._firsts)
            self._firsts.append((line, facts))
        self._check_well(line, facts)
        return self._places[key]

    def _check_well(self, line: int, facts: dict[Role, str]) -> None:
        first, earlier = self._wells.setdefault((facts["plate"], facts["well"]), (line, facts))
        for role in _CONDITION if facts["well"] else ():
            if facts[role].casefold() != earlier[role].casefold():
                fault = f"differs from {earlier[role]!r} on line {first}, in the same well."
                advice = "Correct it, name the plate of each, or ignore the column."
                raise self._error(line, role, facts[role], f"{fault} {advice}")

    def _label(self, line: int, facts: dict[Role, str]) -> int:
        predicted = "source" in self._columns and facts["source"].casefold() != "human"
        if predicted or not facts["label"]:
            return -1
        label, parent, above = facts["label"], facts["parent"], facts["grandparent"]
        key = label.casefold(), parent.casefold(), above.casefold()
        if key not in self._labels:
            if len(self.labels) == 2 * limits.STAGES:  # each may come with and without its parent
                raise TooLargeError(
                    f"The column {self._columns['label'].name} has over {limits.STAGES} different "
                    "labels. If it holds no stages, pick another column or ignore this one."
                )
            self._labels[key] = len(self.labels)
            self.labels.append(Point(line, "", 0, 0, label, parent or None, "", above or None))
        return self._labels[key]

    def _conditions(
        self, lines: Mapping[tuple[str, ...], int], separator: str
    ) -> dict[tuple[str, ...], Condition]:
        """Read as a plate map, so that doses, units and controls mean the same in both."""
        given = {said: line for said, line in lines.items() if any(said[:2])}
        if not given:
            return {}
        dose = self._columns.get("dose")
        unit = plate_headings.unit_in(dose.heading) if dose else ""
        amount = f"dose ({unit})" if unit else "dose"
        header = ["image", "treatment", amount, "unit", "replicate", "cell line"]
        rows = [Row(line, [f"line {line}", *said], 6) for said, line in given.items()]
        found = read_plate_map([Sheet(iter([Row(0, header, 6), *rows]), separator)]).conditions
        return {said: found[Key(place=f"line {line}")] for said, line in given.items()}

    def _error(self, line: int, role: Role, text: str, fault: str) -> InputError:
        return value_error(line, self._columns[role].name, text, fault)


def _said(facts: Mapping[Role, str]) -> tuple[str, ...]:
    return tuple(facts[role] for role in _CONDITION)


def _tidy(written: str) -> str:
    """A column of whole numbers with a gap in it is often saved as 5.0."""
    text = unicodedata.normalize("NFC", " ".join(unguarded(written.strip()).split()))
    return "" if text in _BLANK else re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)
