"""What each column of a feature table stands for.

A row number in a table that is sorted by class would give a perfect and false classifier, so
whatever says which cell this is, where it was or what was done to it is never a feature.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from celltally.errors import InputError
from celltally.formats.labels.points import PREDICTED_SOURCES, is_cell_table
from celltally.formats.plates import plate_headings
from celltally.formats.tables.long_tables import LongTable
from celltally.formats.tables.table_files import heading_key
from celltally.formats.wells import parse_well

Role = Literal[
    "feature", "ignore", "label", "parent", "grandparent", "image", "file", "well", "plate",
    "treatment", "dose", "unit", "replicate", "line", "x", "y", "id", "source",
]  # fmt: skip
IDENTIFIER, POSITION, METADATA = "identifiers", "positions", "metadata"
CLASSIFIED = "probably a QuPath classifier's; make it the label column if a person gave it"
SOURCELESS = "without the column source, its labels cannot be told from its predictions"

_ANY = r"(?:.+_)?"  # Analyst, and a table of several objects, put the object's name in front
_META = rf"(?:{_ANY}metadata_)?"


def _position(axis: str) -> list[str]:
    return [
        rf"{axis}(?:_(?:px|pixels?|[uμ]m))?",
        rf"{_ANY}location_center_{axis}",
        rf"{_ANY}areashape_center_{axis}",
        rf"(?:cell_)?(?:centroid|center|centre|pos|position)_?{axis}(?:_(?:px|[uμ]m))?",
        rf"{axis}_?(?:centroid|center|centre|pos|position)|centroid_{'yx'.index(axis)}",
    ]


# Best first, as `_key` spells them.
_HEADINGS: dict[Role, list[str]] = {
    "label": [_META + name for name in ("labels?", "stage", "class", "classification", "phenotype")]
    + ["(?:class|label|stage)_?(?:name|label)"],
    "parent": [_META + "parent", "parent_(?:label|stage|class)"],
    "grandparent": [_META + "grandparent"],
    "image": ["image", "image_?name", "file_?name|file", _ANY + "image_?number", "image_?id"],
    "file": [_ANY + "file_?name_.+"],
    "well": [_META + "well", _META + "well_?(?:id|name|position)"],
    "plate": [_META + "plate", _META + "(?:plate_?(?:id|name|barcode)|barcode)"],
    "treatment": [_META + name for name in ("treatment", "compound", "drug", "condition")],
    "dose": [_META + "(?:dose|concentration|conc)"],
    "unit": [_META + "(?:dose_?)?units?"],
    "replicate": [_META + "(?:biological_?)?replicate"],
    "line": [_META + name for name in ("cell_?line", "strain", "genotype")],
    "x": _position("x"),
    "y": _position("y"),
    "id": [_ANY + "(?<!closest)object_?number", "mask_number", "(?:cell_?|object_?)?id"],
}
_THING = (
    "(?:row|col|column|cell|object|obj|nucleus|image|img|roi|track|table|group|sample|event|record"
    "|line|case|slide|patient|subject|donor|site|field|fov|frame|batch|run|class|label|tile)"
)
_NEVER = {
    IDENTIFIER: rf"|unnamed_\d+|level_\d|{_THING}|{_THING}?_?(?:id|index|idx|number|num|no|nr)"
    rf"|.+_(?:id|uuid)|uuid|.*object_?number.*|{_ANY}parent_.+|{_ANY}trackobjects_(?:label|parent).*",
    POSITION: rf"[xyz]|[xy]m|b[xy]|feret[xy]|{_ANY}location_.+|.*bounding_?box_?(?:min|max).*"
    rf"|bbox_?(?:\d|[xyz].*|(?:min|max).*)|{_ANY}centroid(?:_weighted|_local)*(?:_\d)+"
    rf"|{_ANY}(?:cent(?:er|re|roid)|pos|position|coord|coordinate|stage)_?[xyz](?:_.+)?"
    rf"|{_ANY}[xyz]_?(?:cent(?:er|re|roid)|pos|position|coord|coordinate|location)(?:_.+)?"
    r"|[xyz]_?(?:min|max|start)|[xyz]_(?:px|pixels?|[uμ]m)",
    METADATA: rf"{_ANY}(?:metadata|(?:file|path)_?name|url|md5digest|executiontime)_.+"
    r"|moduleerror.+|image_.+|map_.+|well_?(?:row|col|column)|t|time|time_?point|date|day"
    r"|slice|plane|series|channel|split|fold|set|subset|train|test|is_(?:train|test)|experiment|rep"
    r"|role|excluded|source|confidence|on_border|labeller|target|predict(?:ed|ion)(?:_.+)?"
    r"|probability|(?:label|class|stage)_(?:code|encoded|int)|.+_(?:label|class)",
}


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    role: Role
    reason: str = ""  # why it is ignored
    picked: bool = False  # by a person

    @property
    def name(self) -> str:
        return self.heading or f"column {self.index + 1}"


def assign_roles(table: LongTable, picks: Mapping[str, Role]) -> list[Column]:
    """By name. Its values may yet show that a `feature` is none, unless a person picked it."""
    keys = [_key(heading) for heading in table.headings]
    columns = [
        _by_name(index, *named)
        for index, named in enumerate(zip(table.headings, keys, strict=True))
    ]
    for role, index in _recognised(table, keys).items():
        if role == "label" and (doubt := _whose_classes(keys[index], keys)):
            columns[index] = replace(columns[index], reason=doubt)
        elif role not in picks.values():
            columns[index] = replace(columns[index], role=role, reason="")
    for name, role in picks.items():
        column = _named(columns, name)
        reason = "ignored as you asked" if role == "ignore" else ""
        columns[column.index] = replace(column, role=role, reason=reason, picked=True)
    _check(columns)
    return columns


def same_name(heading: str) -> str:
    """Equal for two spellings of one column."""
    return re.sub(r"[\s_]+", "_", heading.strip().casefold())


def _key(heading: str) -> str:
    plain = plate_headings.key_of(heading)
    words = re.findall(r"[^\W_]+", heading[:200].casefold())
    return plain if plain in ("dose", "concentration", "conc") else "_".join(words)


def _by_name(index: int, heading: str, key: str) -> Column:
    known = ((r, p) for r, patterns in _HEADINGS.items() for p in patterns)
    kinds = {"id": IDENTIFIER, "image": IDENTIFIER, "x": POSITION, "y": POSITION}
    for reason, pattern in (*((kinds.get(r, METADATA), p) for r, p in known), *_NEVER.items()):
        if re.fullmatch(pattern, key):
            return Column(index, heading, "ignore", reason)
    return Column(index, heading, "feature")


def _recognised(table: LongTable, keys: Sequence[str]) -> dict[Role, int]:
    found: dict[Role, int] = {}
    for role, patterns in _HEADINGS.items():
        named = (i for pattern in patterns for i, k in enumerate(keys) if re.fullmatch(pattern, k))
        fitting = (i for i in named if _fits(role, [row.cell(i) for row in table.sample]))
        if (index := next(fitting, None)) is not None:
            found[role] = index
    if "file" in found and "image" not in found:
        found["image"] = found.pop("file")
    if _is_our_export(table, keys):  # which has predictions too
        found["source"] = keys.index("source")
    is_qupath = any(key.startswith("centroid_x_") or key == "object_type" for key in keys)
    unwanted = {
        "parent": is_qupath,  # there it is the region that a cell lies in
        "x": "y" not in found,
        "y": "x" not in found,
        "dose": "source" in found and "treatment" in keys,  # the treatment's name holds it
    }
    return {role: index for role, index in found.items() if not unwanted.get(role)}


def _whose_classes(key: str, keys: Sequence[str]) -> str | None:
    """Why this column's classes are not taken for a person's."""
    has_centroid = any(each.startswith("centroid_x_") for each in keys)
    is_qupath = "object_type" in keys or (has_centroid and bool({"parent", "roi"} & set(keys)))
    if is_qupath and key in ("class", "classification"):
        return CLASSIFIED
    is_ours = key == "stage" and is_cell_table(list(map(heading_key, keys)))
    return SOURCELESS if is_ours and "source" not in keys else None


def _is_our_export(table: LongTable, keys: Sequence[str]) -> bool:
    """Also when a person has deleted or renamed its other columns."""
    if "source" not in keys:
        return False
    sources = {row.cell(keys.index("source")).casefold() for row in table.sample}
    return {"stage", "confidence"} <= set(keys) or sources <= {"human", "none", *PREDICTED_SOURCES}


def _fits(role: Role, values: Sequence[str]) -> bool:
    if role == "well":
        return not any(values) or any(map(parse_well, values))
    if role == "line":  # in mechanics, strain is a measurement
        return not any(re.match(r"-?\d+[.,]\d*[1-9]", value) for value in values)
    # In scikit-image's and napari's tables, `label` is the object's number.
    numbered = len(values) > 9 and all(map(str.isdecimal, values))
    return not (role == "label" and numbered and len(set(values)) > 0.8 * len(values))


def _named(columns: Sequence[Column], name: str) -> Column:
    found = [column for column in columns if same_name(column.name) == same_name(name)]
    if len(found) != 1:
        raise InputError(f"The table has {len(found) or 'no'} columns named “{name}”.")
    return found[0]


def _check(columns: Sequence[Column]) -> None:
    roles: dict[Role, Column] = {}
    names: dict[str, Column] = {}
    for column in columns:
        first = roles.setdefault(column.role, column)
        if first is not column and column.role not in ("feature", "ignore"):
            raise InputError(f"“{first.name}” and “{column.name}” cannot both be the {first.role}.")
        twin = names.setdefault(same_name(column.name), column)
        if twin is not column and twin.role in ("feature", "label", "well"):
            raise InputError(f"Two columns are named “{column.name}”. Rename one.")
    if ("x" in roles) != ("y" in roles):
        raise InputError("A position needs a column for x and one for y. Pick both, or neither.")
