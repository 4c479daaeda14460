"""What an imager's index files add to the names: the plate, the channels and the pixel size.

Harmony lists every image in `Index.idx.xml` or `Index.xml`. Yokogawa has the plate and the pixel
size in a `.mrf` file, the channels in a `.mes` file and the times in a `.mlf` file.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from celltally import limits
from celltally.errors import InputError
from celltally.formats.folders.names import parse_name
from celltally.formats.images.units import micrometres
from celltally.formats.opening import opened

INDEXES = {
    "Harmony": re.compile(r"(?i)(?:^|/)index(?:\.idx|\.ref|/[^/]+)?\.xml$"),
    "Yokogawa": re.compile(r"(?i)\.m(?:rf|es|lf)$"),
}


@dataclass
class Index:
    plate: str | None = None
    channels: dict[int, str] = field(default_factory=dict)  # by their numbers in the files' names
    pixel_sizes_um: dict[int, float] = field(default_factory=dict)  # likewise
    seconds: dict[int, float] = field(default_factory=dict)  # by time point, from 0

    def names_of(self, numbers: Sequence[int]) -> tuple[str, ...]:
        """Two channels may have one name, as for two exposures of one dye."""
        if not self.channels:
            return ()
        names = [self.channels.get(number, "") for number in numbers]
        if len(set(names)) < len(names) and all(names):
            names = [f"{name} ({n})" for name, n in zip(names, numbers, strict=True)]
        return tuple(names) if all(names) else ()

    def note(self, channel: int, name: str | None, size_um: float | None) -> None:
        if name := _clean(name):
            self.channels.setdefault(channel, f"{name} nm" if name.isdecimal() else name)
        if size_um:
            self.pixel_sizes_um.setdefault(channel, size_um)


def add_index(index: Index, path: Path, name: str, channels: Collection[int], times: bool) -> None:
    """The list of all images can take hundreds of megabytes, and is read to its end for `times`."""
    try:
        if name.lower().endswith(".xml"):
            _add_harmony(index, path, channels, times)
        elif not name.lower().endswith(".mlf"):
            _add_yokogawa(index, path)
        elif times:
            _add_yokogawa_times(index, path)
    except (ParseError, ValueError, LookupError, TypeError) as error:
        raise InputError("It is damaged, or is not the imager's.") from error


def _add_harmony(index: Index, path: Path, channels: Collection[int], times: bool) -> None:
    """Up to version 5 each image describes its channel. Later ones do so once, in an entry."""
    for tag, part in _elements(path, ("Plate", "Entry", "Image")):
        if tag == "Plate":
            index.plate = _clean(part.findtext("{*}PlateID") or part.findtext("{*}Name")) or None
        elif tag == "Entry" and part.get("ChannelID"):
            _note_harmony_channel(index, int(part.attrib["ChannelID"]), part)
        elif (url := part.findtext("{*}URL")) and (number := part.findtext("{*}ChannelID")):
            _note_harmony_channel(index, int(number), part)
            if times and (offset := part.findtext("{*}MeasurementTimeOffset")):
                point = parse_name(re.split(r"[/\\]", url)[-1]).time.point or 0
                if 0 <= float(offset) < 1e9:
                    index.seconds.setdefault(point, float(offset))
            if not times and index.channels.keys() >= set(channels):
                return


def _note_harmony_channel(index: Index, channel: int, part: Element) -> None:
    if channel not in index.channels or channel not in index.pixel_sizes_um:
        size = part.find("{*}ImageResolutionX")
        size_um = None if size is None else micrometres(size.text, size.get("Unit") or "m")
        index.note(channel, part.findtext("{*}ChannelName"), size_um)


def _add_yokogawa(index: Index, path: Path) -> None:
    """The plate is in the files' names already."""
    for _, part in _elements(path, ("MeasurementChannel", "Channel")):
        said = _attributes(part)
        name = said.get("Target") or said.get("Fluorophore")
        index.note(int(said["Ch"]), name, micrometres(said.get("HorizontalPixelDimension"), "um"))


def _add_yokogawa_times(index: Index, path: Path) -> None:
    starts: dict[int, datetime] = {}
    for _, part in _elements(path, ("MeasurementRecord",)):
        said = _attributes(part)
        with suppress(KeyError):  # the record of an error
            starts.setdefault(int(said["TimePoint"]) - 1, datetime.fromisoformat(said["Time"]))
    first = min(starts.values(), default=None)
    index.seconds = {at: (start - first).total_seconds() for at, start in starts.items() if first}


def _elements(path: Path, tags: Collection[str]) -> Iterator[tuple[str, Element]]:
    """Each is emptied once it has been seen, so that the file is never held whole."""
    parser: XMLPullParser[Element] = XMLPullParser(("end",))
    with opened(path) as file:
        while block := file.read(2**16):
            if file.tell() > limits.INDEX_BYTES:
                raise InputError(f"It is larger than {limits.INDEX_BYTES // 2**20:,} MiB.")
            parser.feed(block)
            for *_, part in parser.read_events():
                if isinstance(part, Element) and (tag := part.tag.rpartition("}")[2]) in tags:
                    yield tag, part
                    part.clear()
    parser.close()


def _attributes(part: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in part.attrib.items()}


def _clean(text: str | None) -> str:
    return " ".join((text or "").split())[: limits.NAME_LENGTH]
