"""What a file's name says about its plate, well, site, channel, z plane and time.

Each scheme is one pattern over the name without its extension. Files whose names differ only in
the groups `channel`, `dye`, `z` and `varies` are one field.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from celltally.formats.wells import row_number, well_at

DNA_STAINS = r"dapi|hoechst(?:[ _-]?\d{5})?|draq5|dna|nuclei|nucleus"
PROTEINS = r"e?[gycrb]fp|m?cherry|tdtomato|dsred"
STAINS = (
    rf"{DNA_STAINS}|{PROTEINS}|fitc|tritc|cy[2357](?:\.5)?|te?xa?s? ?red"
    r"|(?:alexa|af)[ _-]?\d{3}|phalloidin|actin|tubulin|edu|brdu|ph3|ki67|bright[ _-]?field|bf|dic"
)
# These are channels only as a name's last word: elsewhere they tend to describe the sample.
LAST_WORDS = r"far[ _-]?red|red|green|blue|phase|trans|pi|(?:405|488|555|561|568|594|640|647)nm"
OVERLAYS = r"merged?|overlay|composite"
INCUCYTE, LEICA_MATRIX, SCANR, TYPED = "Incucyte", "Leica matrix", "ScanR", "typed"
INCUCYTE_CHANNELS = rf"phase|green|red|orange|nir|ch\d|{STAINS}"

_WELL = r"(?P<row>A[A-F]|[A-Z])(?P<column>\d{1,2})"
_GUID = r"(?P<varies>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_NUMBERED = rf"(?P<channel>[01]?\d)(?:[_-](?P<dye>{STAINS}))?(?:[_.-].*)?"
_SITE_AND_DYE = rf"{_WELL}f(?P<site>\d+)d(?P<channel>\d)"

Found = Mapping[str, str | None]


class Scheme(NamedTuple):
    name: str
    pattern: str
    prefix: str = ""  # of its numbered channels
    first_time: int | None = None  # the number of its first time point


SCHEMES = [  # the first that fits is used
    Scheme(
        "Harmony",
        r"r(?P<row>\d\d)c(?P<column>\d\d)f(?P<site>\d+)p(?P<z>\d+)-ch(?P<channel>\d+)"
        r"(?:(?:sk|t)(?P<time>\d+))?\w*",
        "ch",
        first_time=1,
    ),
    Scheme(
        "Yokogawa",
        rf"(?P<plate>.+)_{_WELL}_T(?P<time>\d+)F(?P<site>\d+)L\d+A(?P<varies>\d+)Z(?P<z>\d+)"
        r"C(?P<channel>\d+)",
        "C",
        first_time=1,
    ),
    Scheme(
        "EVOS",
        rf"(?P<plate>.+?)_T?R_p(?P<time>\d+)_(?:z(?P<z>\d+)_)?\d+_{_SITE_AND_DYE}",
        "d",
        first_time=0,
    ),
    Scheme(
        "Cellomics",
        rf"(?:(?P<plate>.+?)_)?(?:i\dt(?P<time>\d+))?{_SITE_AND_DYE}",
        "d",
        first_time=1,
    ),
    Scheme(
        "IN Cell",
        r"(?P<row>A[A-F]|[A-Z]) - (?P<column>\d+)\((?:fld (?P<site>\d+))? ?(?:wv (?P<dye>.+?))?"
        r"(?: ?\bz (?P<z>\d+))?(?: ?\btime (?P<time>\d+)(?P<varies> - (?P<ms>\d+) ?ms)?)?\)",
        first_time=1,
    ),
    Scheme(
        "IN Cell",
        r"(?P<row>A[A-F]|[A-Z])_(?P<column>\d+)_f(?P<site>\d+)_c(?P<channel>\d+)_x(?P<varies>[^_]+)"
        r"_m(?P<dye>[^_]+)(?:_z(?P<z>\d+))?(?:_t(?P<time>\d+))?",
        "c",
        first_time=1,
    ),
    Scheme(
        "Cytation",
        rf"{_WELL}(?:ROI\d+)?_-?\d+_(?P<channel>\d+)_(?P<site>\d+)(?:Z(?P<z>\d+))?"
        r"_(?P<dye>[a-z].*)_(?P<time>\d{3,})",
        first_time=1,
    ),
    Scheme(
        SCANR,
        rf"(?:{_WELL})?-*W\d+--P(?P<site>\d+)--Z(?P<z>\d+)--T(?P<time>\d+)--(?P<dye>.+)",
        first_time=0,
    ),
    Scheme(
        INCUCYTE,
        rf"(?:(?P<plate>.+)_)?{_WELL}_(?P<site>\d+)"
        r"_(?P<clock>(?:\d{4}y\d\dm)?\d{1,4}d_?\d{1,2}h\d{1,2}m)",
    ),
    Scheme(
        LEICA_MATRIX,
        r".+--L(?P<loop>\d+)--(?:(?P<plate>S\d+)--)?U(?P<u>\d+)--V(?P<v>\d+)--(?:.+--)?"
        r"X(?P<x>\d+)--Y(?P<y>\d+)--T(?P<time>\d+)--Z(?P<z>\d+)--C(?P<channel>\d+)",
        "C",
    ),
    Scheme(
        "Leica",
        rf"(?P<plate>.+)_{_WELL}-(?P<site>\d+)(?:_t(?P<time>\d+))?(?:_z\d+)?_ch(?P<channel>\d\d)",
        "ch",
        first_time=0,
    ),
    Scheme(
        "Micro-Manager",
        r"img_channel(?P<channel>\d+)_position(?P<site>\d+)_time(?P<time>\d+)_z(?P<z>\d+)",
        "ch",
        first_time=0,
    ),
    Scheme("MetaXpress", rf".+_w(?P<channel>\d){_GUID}", "w"),
    Scheme("MetaMorph", r".+_w(?P<channel>\d) ?(?P<dye>[a-z].*?)(?:_[stz]\d+)*", "w"),
    Scheme("MetaMorph", rf".+_w{_NUMBERED}", "w"),
    Scheme("numbered", rf".+[ _-]ch{_NUMBERED}", "ch"),
    Scheme("MetaXpress, one channel", rf".+_[A-P]\d\d(?:_s\d+?)?{_GUID}"),
    Scheme(TYPED, rf"(?:.*?[ _.-])??(?P<dye>{STAINS}|{LAST_WORDS}|{OVERLAYS})"),
    Scheme(TYPED, rf"(?:.*[ _.-])?(?P<dye>{STAINS}|{OVERLAYS})[ _.-].+"),
]
_NO_SCHEME = Scheme("", "")
_PATTERNS = [(scheme, re.compile(scheme.pattern, re.IGNORECASE)) for scheme in SCHEMES]

# Where the scheme has no well: `B02` as the last word, or `B02` or `B2` before a site.
# Capitals only and nothing else behind it, because `G1` and `c00` are mostly not wells.
_PLACE = re.compile(
    r"(?:(?P<plate>.+)[ _-])?(?P<row>[A-P])(?P<column>\d\d|\d(?=[ _-]+(?i:s|f|site|field)\d))"
    r"(?:[ _-]+(?i:s|f|site|field)(?P<site>\d+))?(?:[ _-]+(?:t\d+|T\d{3,}))?[ _.-]*"
)
SITE_WORDS = r"(?i:site|field|fov|pos(?:ition)?|xy)[ _-]?"
TIME_WORDS = r"t|T(?=\d{3})|(?i:time(?:[ _-]?point)?)[ _-]?"  # `T1` may be a tumour or a treatment
_SITE = re.compile(rf"(?:(?:^|[ _-]){SITE_WORDS}|_s)(\d{{1,9}})(?![^ _.-])")
_TIME = re.compile(rf"(?:^|[ _-])(?:{TIME_WORDS})(\d{{1,9}})(?![^ _.-])")
_Z = re.compile(r"_z(\d+)(?=_|$)", re.IGNORECASE)  # where the scheme has no z
_PREFIX = re.compile(rf"(.*[ _.-]|)({INCUCYTE_CHANNELS})([ _.-].*|)", re.IGNORECASE)
_MARK = re.compile(r"(?i)[ _-](?:w ?|ch)(?=[_.-]|$)")
_DIGITS = re.compile(r"([0-9]{1,30})")
_VARYING = ("channel", "dye", "z", "varies")
_EXTENSION = re.compile(r"(\.ome)?\.[^./]*$", re.IGNORECASE)


class Time(NamedTuple):
    point: int | None = None  # from 0, where it is known how the names count
    moment: float | None = None  # else a number, or a clock in seconds, that gives the order
    seconds: float | None = None  # since the start


UNTIMED = Time()


class NameParts(NamedTuple):
    field: str  # the same for all files of one field
    scheme: str = ""
    plate: str | None = None
    well: str | None = None
    site: int | None = None
    channel: str = ""
    channel_number: int | None = None
    z: int | None = None
    time: Time = UNTIMED


def parse_name(file_name: str, swap_wells: bool = False) -> NameParts:
    """Leica's U is the column and V the row, unless `swap_wells`."""
    stem = stem_of(file_name)
    for scheme, pattern in _PATTERNS:
        if match := pattern.fullmatch(stem):
            found = match.groupdict()
            if scheme.name == INCUCYTE:
                return parts_of(scheme, *_incucyte(found))
            if scheme.name == LEICA_MATRIX:
                found |= _leica_place(found, swap_wells)
            return parts_of(scheme, *_completed(found, _without_varying(match, found)))
    return parts_of(_NO_SCHEME, *_completed({}, stem))


def stem_of(file_name: str) -> str:
    return _EXTENSION.sub("", file_name)


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts `field2` before `field10`, whatever the letter case."""
    pieces: list[str | int] = list(texts := _DIGITS.split(text.casefold()))
    pieces[1::2] = map(int, texts[1::2])
    return pieces, text


def parts_of(scheme: Scheme, found: Found, field: str) -> NameParts:
    number, z = _number(found.get("channel")), _number(found.get("z"))
    channel = found.get("dye") or ("" if number is None else f"{scheme.prefix}{number}")
    place = (
        found.get("plate"),
        _well(found.get("row") or "", found.get("column")),
        _number(found.get("site")),
    )
    return NameParts(field, scheme.name, *place, channel.strip(), number, z, _time(scheme, found))


@lru_cache(maxsize=4_096)
def _well(row: str, column: str | None) -> str | None:
    number = _number(row) if row.isdecimal() else row_number(row)
    return well_at(number or 0, _number(column) or 0)


def _completed(found: Found, field: str) -> tuple[Found, str]:
    """What the scheme has no place for is looked for among the name's words."""
    if not found.get("z") and (plane := _Z.search(field)):
        found, field = {**found, "z": plane[1]}, _Z.sub("", field, count=1)
    place = None if "row" in found else _PLACE.fullmatch(field)
    if place and _well(place["row"], place["column"]):
        found = {**found, **place.groupdict()}
    for group, pattern in (("site", _SITE), ("time", _TIME)):
        if not found.get(group) and (word := pattern.search(field)):
            found = {**found, group: word[1]}
    return found, field


def _without_varying(match: re.Match[str], found: Found) -> str:
    text = match.string
    for start, end in sorted([match.span(g) for g in _VARYING if found.get(g)], reverse=True):
        text = text[:start] + text[end:]
    return _MARK.sub("", text)


def _incucyte(found: Found) -> tuple[Found, str]:
    """People type the prefix when they export each channel."""
    if word := _PREFIX.fullmatch(found["plate"] or ""):
        plate = (word[1][:-1] + word[3]).strip(" _.-")
        found = {**found, "plate": plate or None, "dye": word[2]}
    return found, "_".join(found[g] or "" for g in ("plate", "row", "column", "site", "clock"))


def _leica_place(found: Found, swap: bool) -> dict[str, str]:
    u, v, x, y, loop, time = (_number(found[g]) or 0 for g in ("u", "v", "x", "y", "loop", "time"))
    row, column = (u, v) if swap else (v, u)
    place = {"row": row + 1, "column": column + 1, "site": 100 * y + x + 1}
    return {group: str(n) for group, n in (place | {"time": 10_000 * loop + time}).items()}


def _time(scheme: Scheme, found: Found) -> Time:
    if clock := found.get("clock"):
        return _clock_time([int(digits) for digits in re.findall(r"\d+", clock)])
    number, ms = _number(found.get("time")), found.get("ms")
    if number is None:
        return UNTIMED
    if scheme.first_time is None:
        return Time(moment=number)
    return Time(max(number - scheme.first_time, 0), seconds=int(ms[-12:]) / 1000 if ms else None)


def _clock_time(numbers: list[int]) -> Time:
    """Days, hours and minutes since the start, or a date, which says nothing of the start."""
    *date, days, hours, minutes = numbers
    if not date:
        seconds = 60.0 * (minutes + 60 * (hours + 24 * days))
        return Time(moment=seconds, seconds=seconds)
    with suppress(ValueError):
        return Time(moment=datetime(date[0], date[1], days, hours, minutes, tzinfo=UTC).timestamp())
    return UNTIMED


def _number(digits: str | None) -> int | None:
    return int(digits[-9:]) if digits else None
