"""Read a plate map: what was done to each well, image or folder."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.plates import plate_headings
from celltally.formats.plates.backgrounds import background_columns
from celltally.formats.plates.conditions import Condition, harmonised, role_named, with_role
from celltally.formats.plates.doses import clean_unit, split_amount, split_name, without_dose
from celltally.formats.plates.plate_sheets import Key, Record, check_length, find_records
from celltally.formats.tables.numbers import read_numbers
from celltally.formats.tables.table_files import Row, Sheet, Table

NO_WELLS = (
    "No wells were found. A plate map is a table with a column named well (or row and column, "
    "image or folder), or a grid with the numbers 1, 2, 3… above it and A, B, C… beside it."
)
_WIDE = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_NO_DOSE = re.compile(r"(?i)|[-–—]|#?n[/.]?a\.?|nan|none|null")


@dataclass(frozen=True)
class PlateMap:
    conditions: dict[Key, Condition]
    columns: list[str]  # all but those that name the well
    treatment_columns: list[str]
    remarks: list[str]  # what was passed over or assumed


def read_plate_map(sheets: Sequence[Sheet], treatment_columns: Sequence[str] = ()) -> PlateMap:
    """The values of `treatment_columns` make up the treatment's name; by default one is found."""
    remarks: list[str] = []
    records = _merged(_records(sheets, remarks), remarks)
    columns = list(dict.fromkeys(heading for record in records for heading in record.values))
    chosen = plate_headings.choose(columns)
    named = list(treatment_columns) or _treatment_column(records, columns, chosen, remarks)
    if absent := [heading for heading in named if heading not in columns]:
        raise InputError(f"The plate map has no column named {absent[0]}.")
    reader = _Reader({m: h for m, h in chosen.items() if m != "treatment"}, named)
    separator = sheets[0].separator
    conditions = harmonised(reader.conditions(records, separator))
    by_key = {record.key: c for record, c in zip(records, conditions, strict=True)}
    return PlateMap(by_key, columns, named, [*remarks, *_doubts(by_key)])


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))


def _records(sheets: Sequence[Sheet], remarks: list[str]) -> list[Record]:
    """Sheets that repeat a variable are plates. Others add their variables to one plate."""
    found = [(sheet.name, find_records(_rows(sheet))) for sheet in sheets]
    if not any(part.records for _, part in found):
        raise InputError(NO_WELLS)
    for name, part in found:
        if part.records:
            remarks += (f"Line {r.line} names no well: {_shown(r)}" for r in part.unread[:50])
            remarks += [f"{len(part.unread) - 50:,} more lines name none."] * (
                len(part.unread) > 50
            )
        elif part.unread:
            remarks.append(f"The sheet {name} holds no plate map.")
    variables = Counter(
        heading
        for _, part in found
        for heading in {h.casefold() for r in part.records if not r.key.plate for h in r.values}
    )
    are_plates = max(variables.values(), default=0) > 1
    return [
        r._replace(key=r.key._replace(plate=r.key.plate or name))
        if are_plates and r.key.well
        else r
        for name, part in found
        for r in part.records
    ]


def _rows(sheet: Sheet) -> list[Row]:
    rows = list(islice(sheet.rows, limits.PLATE_MAP_ROWS + 1))
    check_length(len(rows))
    if len(rows) * max((len(row.cells) for row in rows), default=0) > limits.PLATE_MAP_VALUES:
        raise TooLargeError(f"A plate map may hold at most {limits.PLATE_MAP_VALUES:,} values.")
    return [row._replace(cells=list(map(_narrow, row.cells))) for row in rows]


def _narrow(text: str) -> str:
    """East Asian keyboards type wide forms, as in `Dose（µM）`. Among their own words they stay."""
    narrow = text.translate(_WIDE)
    return narrow if re.fullmatch(r"[\x00-\u03ff]*", narrow) else text


def _shown(row: Row) -> str:
    return " ".join(filter(None, row.cells))[:80]


def _clean(text: str) -> str:
    visible = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cf") or c.isspace())
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def _merged(records: Sequence[Record], remarks: list[str]) -> list[Record]:
    """One record for each well. A well may be listed again, but not with something else in it."""
    _check_no_plate_is_missing(records)
    merged: dict[Key, Record] = {}
    spellings: dict[str, str] = {}
    repeated = []
    for line, key, values in records:
        if key.plate:
            key = key._replace(plate=spellings.setdefault(key.plate.casefold(), _clean(key.plate)))
        first = merged.setdefault(key, Record(line, key, {}))
        for heading, text in values.items():
            heading, text = spellings.setdefault(heading.casefold(), _clean(heading)), _clean(text)
            if heading in first.values:
                _check_same(first, line, heading, text)
                repeated.append(key.well or key.place or "")
            first.values.setdefault(heading, text)
    check_length(len(merged))
    if repeated:
        remarks.append(f"Listed twice, alike: {listed(dict.fromkeys(repeated))}.")
    return list(merged.values())


def _check_no_plate_is_missing(records: Sequence[Record]) -> None:
    if any(r.key.plate for r in records) and (bare := [r for r in records if not r.key.plate]):
        raise InputError(f"Line {bare[0].line} names no plate, but others do. Fill it in.")


def _check_same(first: Record, line: int, heading: str, text: str) -> None:
    if first.values[heading].casefold() != text.casefold():
        raise InputError(
            f"{first.key.well or first.key.place} is listed twice: its {heading} is "
            f"{first.values[heading][:60]!r} on line {first.line} and {text[:60]!r} on "
            f"line {line}. Keep one, or name the plate of each."
        )


def _treatment_column(
    records: Sequence[Record], columns: list[str], chosen: dict[str, str], remarks: list[str]
) -> list[str]:
    if "treatment" in chosen:
        return [chosen["treatment"]]

    def promise(heading: str) -> tuple[bool, bool]:
        texts = {record.values.get(heading, "") for record in records} - {""}
        return len(texts) > 1, any(text[0].isalpha() for text in texts)

    others = [heading for heading in columns if heading not in chosen.values()]
    if others:
        remarks.append(f"No column is named treatment, so {max(others, key=promise)} is used.")
    return [max(others, key=promise)] if others else []


@dataclass(frozen=True)
class _Reader:
    headings: dict[str, str]  # by meaning
    treatment_columns: list[str]

    def conditions(self, records: Sequence[Record], separator: str) -> list[Condition]:
        """The doses are read together, since some show whether `1,250` is a decimal."""
        parts = [self._treatment(record) for record in records]
        cells = {i: Row(records[i].line, [n], 1) for i, (_, n, _) in enumerate(parts) if n}
        table = Table(Row(0, [self.headings.get("dose", "dose")], 1), {"dose": 0}, [], separator)
        doses = dict(zip(cells, read_numbers(table, list(cells.values()), ["dose"]), strict=True))
        return [
            self._condition(record, name, doses[i][0] if i in doses else None, unit)
            for i, (record, (name, _, unit)) in enumerate(zip(records, parts, strict=True))
        ]

    def _text(self, record: Record, meaning: str) -> str:
        return record.values.get(self.headings.get(meaning, ""), "")

    def _treatment(self, record: Record) -> tuple[str, str, str]:
        """Its name, its dose as written, and the unit."""
        texts = (record.values.get(heading) for heading in self.treatment_columns)
        name, dose = " ".join(filter(None, texts)), self._text(record, "dose")
        if _NO_DOSE.fullmatch(dose):
            return split_name(name)
        number, unit = ("0", "") if role_named(dose) == "negative" else split_amount(dose)
        usual = self._text(record, "unit") or plate_headings.unit_in(self.headings["dose"])
        name, unit = without_dose(name, number, unit or usual)
        return name if self.treatment_columns else "treated", number, unit

    def _condition(self, record: Record, name: str, dose: float | None, unit: str) -> Condition:
        role, replicate = role_named(self._text(record, "role")), self._text(record, "replicate")
        if max(len(name), len(unit), len(replicate)) > limits.NAME_LENGTH:
            raise InputError(f"Line {record.line}: a name is over {limits.NAME_LENGTH} characters.")
        if dose is not None and dose < 0:
            raise InputError(f"Line {record.line}: a dose cannot be negative.")
        if not name and not dose and (solvent := self._text(record, "solvent")):
            name, role = solvent, role or "negative"
        read = ["dose", "unit", "replicate", *["role"] * bool(role)]
        used = {*self.treatment_columns, *map(self.headings.get, read)}
        extra = {h: text for h, text in record.values.items() if text and h not in used}
        replicate = re.sub(r"^(\d+)[.,]0+$", r"\1", replicate)
        given = Condition(name or None, dose, clean_unit(unit), role, replicate or None)
        return replace(with_role(given), extra=extra)


def _doubts(conditions: dict[Key, Condition]) -> Iterator[str]:
    if blank := [k.well or k.place or "" for k, c in conditions.items() if not c.treatment]:
        yield f"No treatment is given for {listed(blank)}. If they are controls, write DMSO."
    units, values = defaultdict(set), defaultdict(set)
    for condition in conditions.values():
        if condition.dose:
            units[condition.treatment or ""].add(condition.unit)
        for heading, text in condition.extra.items():
            values[heading, condition.name].add(text.casefold())
    if mixed := [name for name, used in units.items() if len(used) > 1]:
        yield f"The doses of {listed(mixed)} have units that cannot be converted into each other."
    if parting := background_columns(conditions):
        yield f"Wells of one treatment differ in {listed(parting)}, and are counted apart."
    varying = (h for (h, _), texts in values.items() if len(texts) > 1 and h not in parting)
    if pooled := [h for h in dict.fromkeys(varying) if not _names_a_place(h)]:
        yield f"Wells of one treatment differ in {listed(pooled)}, and are counted together."


def _names_a_place(heading: str) -> bool:
    return plate_headings.meaning_of(heading) in ("well", "row", "column", "place")
