"""Read any file of labels. Its content decides which kind it is."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.folders.listing import SourceFile, is_hidden
from celltally.formats.labels import analyst
from celltally.formats.labels.analyst_tables import Lookup, as_marks, lookups_in
from celltally.formats.labels.cell_counter import read_cell_counter
from celltally.formats.labels.geojson import read_geojson
from celltally.formats.labels.point_tables import read_point_table
from celltally.formats.labels.points import Marks, NotLabelsError
from celltally.formats.opening import opened
from celltally.formats.tables import table_files

_ENDINGS = re.compile(r"(?i)\.(csv|tsv|txt|xlsx?|xml|roi|zip|(geo)?json|db|sqlite3?)(\.gz)?$")
_ZIP, _ROI = b"PK\x03\x04", b"Iout"
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
A_LOOKUP = "It is a table of CellProfiler's, with no column for the class."


class LabelFile(NamedTuple):
    name: str
    marks: Marks | InputError


def may_hold_labels(name: str) -> bool:
    """Of a file in a folder."""
    return bool(_ENDINGS.search(name)) and not any(map(is_hidden, name.split("/")))


def read_label_file(file: SourceFile, beside: Sequence[SourceFile] = ()) -> list[LabelFile]:
    """One entry, or one for each file in a zip of them. `beside` may hold Analyst's tables."""

    def lookups() -> list[Lookup]:
        return [table for other in beside if other != file for table in lookups_in(other)]

    try:
        if lookups_in(file):
            raise NotLabelsError(A_LOOKUP)
        with opened(file.path) as stream:
            if stream.read(4) == _ZIP:
                return list(_unzipped(file.name, stream, lookups, nested=False))
        return [LabelFile(file.name, _read(file.name, table_files.content_of(file.path), lookups))]
    except InputError as error:
        return [LabelFile(file.name, error)]


def _read(name: str, content: bytes, lookups: Callable[[], list[Lookup]]) -> Marks:
    if content.startswith(_ROI):
        return _rois([(name, content)])
    text = "" if table_files.is_workbook(content) else table_files.text_of(content)
    if re.match(r"\s*<[?!C]", text):
        return read_cell_counter(text)
    if re.match(r"\s*(\{\s*[\"}]|\[\s*[{\]])", text):
        return read_geojson(text)
    if analyst.is_old_training_set(text):
        return as_marks(analyst.read_old_training_set(text), lookups())
    if re.search(r"(?i)image.?number", text[:65_536]) or not text:
        try:
            return as_marks(analyst.read_training_table(content), lookups())
        except table_files.NoHeaderError:
            pass
    try:
        return read_point_table(content)
    except table_files.NoHeaderError as error:
        raise NotLabelsError(str(error)) from error


def _unzipped(
    name: str, stream: BinaryIO, lookups: Callable[[], list[Lookup]], nested: bool
) -> Iterator[LabelFile]:
    """A workbook, one image's ROIs, or files for many images as celltally exports them."""
    try:
        with zipfile.ZipFile(stream) as archive:
            members = [m for m in archive.infolist() if may_hold_labels(m.filename)]
            _check_sizes(members, nested)
            if "[Content_Types].xml" in archive.namelist():
                stream.seek(0)
                yield LabelFile(name, _read(name, stream.read(limits.TABLE_BYTES), lookups))
                return
            rois = [m for m in members if m.filename.lower().endswith(".roi")]
            if rois or nested or not members:
                _check_sizes(rois, True)
                yield LabelFile(name, _rois([(m.filename, archive.read(m)) for m in rois]))
                return
            for member in members:
                yield from _member(f"{name}/{member.filename}", archive.read(member), lookups)
    except _DAMAGED as error:
        raise InputError("The zip file is damaged, incomplete or locked.") from error


def _member(name: str, content: bytes, lookups: Callable[[], list[Lookup]]) -> list[LabelFile]:
    try:
        if content.startswith(_ZIP):
            return list(_unzipped(name, io.BytesIO(content), lookups, nested=True))
        return [LabelFile(name, _read(name, content, lookups))]
    except InputError as error:
        return [LabelFile(name, error)]


def _check_sizes(members: Sequence[zipfile.ZipInfo], is_one_file: bool) -> None:
    sizes = [member.file_size for member in members]
    most = limits.TABLE_BYTES if is_one_file else limits.LABEL_ZIP_BYTES
    if sum(sizes) > most or max(sizes, default=0) > limits.TABLE_BYTES:
        raise TooLargeError(
            f"Unpacked, it is too large: the limits are {limits.TABLE_BYTES >> 20} MiB for a file "
            f"of labels, and {limits.LABEL_ZIP_BYTES >> 30} GiB for a zip of such files."
        )


def _rois(files: Sequence[tuple[str, bytes]]) -> Marks:
    from celltally.formats.labels import rois  # seldom needed

    if not files:
        raise NotLabelsError("The zip file holds no ROIs and no other labels.")
    return rois.read_rois(list(rois.decode_rois(files)))
