"""What an import would make of some files, from their names and the imager's index alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from celltally.formats.folders.folder_names import folder_conditions
from celltally.formats.folders.grouping import FieldFiles, Grouping
from celltally.formats.folders.members import root_of
from celltally.formats.folders.names import LEICA_MATRIX, SCANR, UNTIMED, natural_key
from celltally.formats.folders.own_pattern import YOURS
from celltally.formats.folders.screening import Remark
from celltally.formats.wells import plate_shape
from celltally.formats.wording import counted

EXAMPLES = 20
NO_FIT = "No image's name fits the pattern."
U_AND_V = (
    "Leica's names do not say whether U or V is the row. {} was taken for the column. "
    "If these are not the wells that you imaged, swap rows and columns."
)
NO_WELL = (
    "These ScanR names number their wells, and do not say how large the plate is. To get the "
    "wells, give the pattern *W{well96}--P{site}--Z{z}--T{time}--{channel}, or {well384}."
)


@dataclass(frozen=True)
class PlateFound:
    name: str
    rows: int
    columns: int
    wells: dict[str, int]  # the number of fields in each
    sites: int
    time_points: int


@dataclass(frozen=True)
class ChannelsFound:
    names: tuple[str, ...]
    fields: int


@dataclass(frozen=True)
class LeftOut:
    reason: str
    count: int
    examples: list[str]


@dataclass(frozen=True)
class Preview:
    fields: int  # a file that holds several positions or time points is one here
    files: int  # in those fields
    schemes: list[str]
    plates: list[PlateFound]
    sites: int
    time_points: int
    z_planes: int  # in separate files, at most
    channels: list[ChannelsFound]
    pixel_sizes_um: list[float]
    treatments: list[str]  # from the folders of images that are on no plate
    skipped: list[LeftOut]
    problems: list[LeftOut]
    notes: list[str]
    wells_unsure: bool  # a person should look at the plate, and perhaps swap rows and columns


def preview(grouping: Grouping, pattern: str | None, swap_wells: bool) -> Preview:
    fields = grouping.fields
    schemes = Counter(field.scheme for field in fields if field.scheme)
    layouts = Counter(field.channels for field in fields if field.channels)
    notes = [*grouping.notes, *doubts(fields, pattern, swap_wells)]
    return Preview(
        fields=len(fields),
        files=sum(len(field.files) for field in fields),
        schemes=[scheme for scheme, _ in schemes.most_common()],
        plates=_plates(fields),
        sites=_sites(fields),
        time_points=_time_points(fields),
        z_planes=max((len(f.files) // (len(f.channels) or 1) for f in fields), default=0),
        channels=[ChannelsFound(*each) for each in layouts.most_common(EXAMPLES)],
        pixel_sizes_um=sorted({field.pixel_size_um for field in fields if field.pixel_size_um}),
        treatments=_treatments(fields),
        skipped=_by_reason(grouping.skipped),
        problems=_by_reason(grouping.problems),
        notes=[f"{name}: {text}" if name else text for name, text in notes[:EXAMPLES]],
        wells_unsure=LEICA_MATRIX in schemes,
    )


def doubts(fields: Sequence[FieldFiles], pattern: str | None, swap_wells: bool) -> Iterator[Remark]:
    """What the names leave open, each at the first file that it concerns."""
    if leica := [field for field in fields if field.scheme == LEICA_MATRIX]:
        yield leica[0].name, U_AND_V.format("V" if swap_wells else "U")
    if numbered := [field for field in fields if field.scheme == SCANR and not field.well]:
        yield numbered[0].name, NO_WELL
    if pattern and (others := [field for field in fields if field.scheme != YOURS.name]):
        unfit = f"It does not fit the pattern, and is read as usual. Such fields: {len(others):,}."
        yield ("", NO_FIT) if len(others) == len(fields) else (others[0].name, unfit)
    if again := _imaged_again(fields):
        told = f"Another field has its well, site and time. Each of {counted(len(again), 'repeat')}"
        yield again[0].name, f"{told} is counted as a field of its own."


def _imaged_again(fields: Sequence[FieldFiles]) -> list[FieldFiles]:
    """Such as a Cytation's processed copies, or channels that were not recognised as such."""
    first: dict[object, FieldFiles] = {}
    placed = (field for field in fields if field.well and field.site is not None)
    return [
        f for f in placed if first.setdefault((f.plate, f.well, f.site, f.time[:2]), f) is not f
    ]


def _plates(fields: Sequence[FieldFiles]) -> list[PlateFound]:
    on_plate = defaultdict(list)
    for field in fields:
        if field.well:
            on_plate[field.plate or ""].append(field)
    return [_plate(name, on_plate[name]) for name in sorted(on_plate, key=natural_key)]


def _plate(name: str, fields: Sequence[FieldFiles]) -> PlateFound:
    wells = dict(sorted(Counter(field.well or "" for field in fields).items()))
    return PlateFound(name, *plate_shape(wells), wells, _sites(fields), _time_points(fields))


def _sites(fields: Sequence[FieldFiles]) -> int:
    return len({field.site for field in fields} - {None})


def _time_points(fields: Sequence[FieldFiles]) -> int:
    return len({field.time[:2] for field in fields} - {UNTIMED[:2]})


def _treatments(fields: Sequence[FieldFiles]) -> list[str]:
    paths = (root_of(field.files[0]) + field.name for field in fields if not field.well)
    conditions = folder_conditions({path.rpartition("/")[0] for path in paths})
    return sorted({condition.name or "" for condition in conditions.values()}, key=natural_key)


def _by_reason(remarks: Sequence[Remark]) -> list[LeftOut]:
    names = defaultdict(list)
    for name, reason in remarks:
        names[reason].append(name)
    commonest = sorted(names.items(), key=lambda each: -len(each[1]))
    return [LeftOut(reason, len(files), files[:EXAMPLES]) for reason, files in commonest]
