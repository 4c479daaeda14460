"""What a file's name says about its plate, well, site, channel and z plane.

Each scheme is one pattern over the name without its extension. Files whose names differ only in
the groups `channel`, `dye`, `z` and `varies` are one field.
"""

import re
from dataclasses import dataclass

from celltally.formats.wells import well_at

DNA_STAINS = r"dapi|hoechst(?:[ _-]?\d{5})?|draq5|dna|nuclei|nucleus"
STAINS = (
    rf"{DNA_STAINS}|e?[gycrb]fp|fitc|tritc|cy[2357](?:\.5)?|m?cherry|tdtomato|dsred|te?xa?s? ?red"
    r"|(?:alexa|af)[ _-]?\d{3}|phalloidin|actin|tubulin|edu|brdu|ph3|ki67|bright[ _-]?field|bf|dic"
)
# These are channels only as a name's last word: elsewhere they tend to describe the sample.
LAST_WORDS = r"far[ _-]?red|red|green|blue|phase|trans|pi|(?:405|488|555|561|568|594|640|647)nm"
OVERLAYS = r"merged?|overlay|composite"

_WELL = r"(?P<row>[A-P])(?P<column>\d{1,2})"
_GUID = r"(?P<varies>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_NUMBERED = rf"(?P<channel>[01]?\d)(?:[_-](?P<dye>{STAINS}))?(?:[_.-].*)?"

# (scheme, prefix of its numbered channels, pattern); the first that fits is used.
SCHEMES = [
    (
        "Harmony",
        "ch",
        r"r(?P<row>\d\d)c(?P<column>\d\d)f(?P<site>\d+)p(?P<z>\d+)-ch(?P<channel>\d+)\w*",
    ),
    (
        "Yokogawa",
        "C",
        rf"(?P<plate>.+)_{_WELL}_T\d+F(?P<site>\d+)L\d+A(?P<varies>\d+)Z(?P<z>\d+)"
        r"C(?P<channel>\d+)",
    ),
    (
        "Cellomics, EVOS",
        "d",
        rf"(?:(?P<plate>.+?)(?:_R_p\d+_(?:z(?P<z>\d+)_)?\d+)?_)?{_WELL}f(?P<site>\d+)"
        r"d(?P<channel>\d)",
    ),
    (
        "IN Cell",
        "",
        r"(?P<row>[A-P]) - (?P<column>\d+)\((?:fld (?P<site>\d+))? ?(?:wv (?P<dye>.+?))?"
        r"(?: z (?P<z>\d+))?(?: time \d+(?P<varies> - \d+ ?ms)?)?\)",
    ),
    (
        "IN Cell, short",
        "c",
        r"(?P<row>[A-P])_(?P<column>\d+)_f(?P<site>\d+)_c(?P<channel>\d+)_x(?P<varies>[^_]+)"
        r"_m(?P<dye>[^_]+)(?:_z(?P<z>\d+))?(?:_t\d+)?",
    ),
    (
        "Cytation",
        "",
        rf"{_WELL}(?:ROI\d+)?_-?\d+_(?P<channel>\d+)_(?P<site>\d+)(?:Z(?P<z>\d+))?"
        r"_(?P<dye>[a-z].*)_\d{3,}",
    ),
    (
        "ScanR",
        "",
        rf"(?:{_WELL})?-*W\d+--P(?P<site>\d+)--Z(?P<z>\d+)--T\d+--(?P<dye>.+)",
    ),
    ("Incucyte", "", rf"(?P<plate>.+)_{_WELL}_(?P<site>\d+)_(?:\d+y\d+m)?\d+d_?\d+h\d+m"),
    ("Leica matrix", "C", r".+--T\d+--Z(?P<z>\d+)--C(?P<channel>\d+)"),
    (
        "Leica",
        "ch",
        rf"(?P<plate>.+)_{_WELL}-(?P<site>\d+)(?:_t\d+)?(?:_z\d+)?_ch(?P<channel>\d\d)",
    ),
    ("MetaXpress", "w", rf".+_w(?P<channel>\d){_GUID}"),
    ("MetaMorph", "w", r".+_w(?P<channel>\d) ?(?P<dye>[a-z].*?)(?:_[stz]\d+)*"),
    ("MetaMorph", "w", rf".+_w{_NUMBERED}"),
    ("numbered", "ch", rf".+[ _-]ch{_NUMBERED}"),
    ("MetaXpress, one channel", "", rf".+_[A-P]\d\d(?:_s\d+?)?{_GUID}"),
    ("typed", "", rf"(?:.*?[ _.-])??(?P<dye>{STAINS}|{LAST_WORDS}|{OVERLAYS})"),
    ("typed", "", rf"(?:.*[ _.-])?(?P<dye>{STAINS}|{OVERLAYS})[ _.-].+"),
]
_PATTERNS = [(scheme, prefix, re.compile(p, re.IGNORECASE)) for scheme, prefix, p in SCHEMES]

# Where the scheme has no well: `B02` as the last word, or `B02` or `B2` before a site.
# Capitals only and nothing else behind it, because `G1` and `c00` are mostly not wells.
_PLACE = re.compile(
    r"(?:(?P<plate>.+)[ _-])?(?P<row>[A-P])(?P<column>\d\d|\d(?=[ _-]+(?i:s|f|site|field)\d))"
    r"(?:[ _-]+(?i:s|f|site|field)(?P<site>\d+))?(?:[ _-]+t\d+)?[ _.-]*"
)
_Z = re.compile(r"_z(\d+)(?=_|$)", re.IGNORECASE)  # where the scheme has no z
_VARYING = ("channel", "dye", "z", "varies")
_EXTENSION = re.compile(r"(\.ome)?\.[^.]*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class NameParts:
    field: str  # the same for all files of one field
    scheme: str = ""
    plate: str | None = None
    well: str | None = None
    site: int | None = None
    channel: str = ""
    channel_number: int | None = None
    z: int | None = None


def parse_name(file_name: str) -> NameParts:
    stem = _EXTENSION.sub("", file_name)
    for scheme, prefix, pattern in _PATTERNS:
        if match := pattern.fullmatch(stem):
            return _parts(scheme, prefix, match.groupdict(), _without_varying(match))
    return _parts("", "", {}, stem)


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts `field2` before `field10`, whatever the letter case."""
    pieces = re.split(r"([0-9]{1,30})", text.casefold())
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], text


def _parts(scheme: str, prefix: str, found: dict[str, str | None], field: str) -> NameParts:
    if not found.get("z") and (plane := _Z.search(field)):
        found, field = {**found, "z": plane[1]}, _Z.sub("", field, count=1)
    place = _place(found if found.get("row") else {**found, **_loose_place(field)})
    number, z = _number(found.get("channel")), _number(found.get("z"))
    channel = found.get("dye") or ("" if number is None else f"{prefix}{number}")
    return NameParts(field, scheme, *place, channel.strip(), number, z)


def _without_varying(match: re.Match[str]) -> str:
    spans = [match.span(group) for group in _VARYING if match.groupdict().get(group)]
    text = match.string
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return re.sub(r"(?i)[ _-](?:w ?|ch)(?=[_.-]|$)", "", text)


def _loose_place(text: str) -> dict[str, str | None]:
    match = _PLACE.fullmatch(text)
    return match.groupdict() if match else {}


def _place(found: dict[str, str | None]) -> tuple[str | None, str | None, int | None]:
    """Plate, well and site, or none of them."""
    row, column = found.get("row") or "", _number(found.get("column")) or 0
    row_number = int(row) if row.isdecimal() else ord(row.upper() or "@") - ord("@")
    if (well := well_at(row_number, column)) is None:
        return None, None, None
    return found.get("plate"), well, _number(found.get("site"))


def _number(digits: str | None) -> int | None:
    return int(digits[-9:]) if digits else None
