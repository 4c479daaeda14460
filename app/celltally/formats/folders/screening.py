"""Sort files, by name alone, into images to read, files to pass over, and problems."""

import re
from collections.abc import Sequence

from celltally.formats.folders.listing import SourceFile, is_hidden
from celltally.formats.folders.names import stem_of
from celltally.formats.images.stacks import unsupported
from celltally.formats.images.zarr_folders import ZARR_MARKS

Remark = tuple[str, str]  # a file's name, and the reason

READABLE = {"tif", "tiff", "btf", "tf2", "tf8", "stk", "lsm", "flex", "png", "jpg", "jpeg", "bmp"}
CONTAINERS = ("czi", "nd2", "lif", "oib", "oif", "zarr")  # each holds all its channels and planes
READABLE |= set(CONTAINERS)
MAKERS = {"zvi": "Zeiss", "lof": "Leica", "xlef": "Leica", "oir": "Olympus", "vsi": "Olympus"}
UNREADABLE = {*MAKERS, "ims", "dv", "r3d", "c01", "dib", "ics", "dcm", "svs", "ndpi", "scn", "mrxs"}
UNREADABLE |= {"qptiff", "cif", "rif", "jp2", "jxl", "gif", "webp", "heic", "avif", "avi", "mp4"}
UNREADABLE |= {"mov", "pgm", "ppm", "psd", "dng", "nef", "cr2", "mrc", "nrrd", "nii"}
A_TABLE = (
    "A table, not an image. Labels and plate maps have their own fields in the import, "
    "and a feature table needs a project of its own."
)
NOT_IMAGES = dict.fromkeys(("csv", "tsv", "xlsx", "xls", "parquet"), A_TABLE)
NOT_IMAGES |= dict.fromkeys(("zip", "tar", "7z", "rar"), "An archive. Unpack any images in it.")
BY_PRODUCTS = [
    (
        re.compile(r"(?i)[_.-]thumb(nail)?s?([0-9a-f-]{36})?\.\w+$|(^|/)thumb(nail)?s/"),
        "A thumbnail.",
    ),
    (re.compile(r"(^|/)(DC_(DCAM|sCMOS|CMOS|Andor)|SC_BP\d)[^/]*$"), "A camera correction frame."),
    (re.compile(r"_T?[DM]_p\d+_(z\d+_)?\d+_[A-P]\d+f\d+d\d\.\w+$"), "A copy made for display."),
    (re.compile(r"(?i)\.oif\.files/"), "Read with its OIF file."),
    (re.compile(r"_cp_(masks|outlines)\.\w+$"), "A mask, not an image."),
]
A_MASK = "The mask of another image. To use it, give it as a mask."
_MASK = re.compile(r"(?i)(?<![^ _./-])masks?/|[ _.-]masks?$")  # a folder, or the end of a stem
LOOSE_ZARR = "An OME-Zarr cannot be uploaded. Import it from a folder on the server."


def screen(files: Sequence[SourceFile]) -> tuple[list[SourceFile], list[Remark], list[Remark]]:
    """The images, the skipped files and the problems."""
    stores = _zarr_stores(files)
    images, skipped = [], []
    problems = [(store.rstrip("/") or ".", LOOSE_ZARR) for store in stores]
    for file in files:
        if file.name.startswith(stores):
            continue
        if file.is_zarr:
            images.append(file)
        elif reason := _why_skipped(file.name):
            skipped.append((file.name, reason))
        elif reason := _why_unreadable(file.name):
            problems.append((file.name, reason))
        else:
            images.append(file)
    masks = _masks_among([file.name for file in images])
    skipped += [(file.name, A_MASK) for file in images if file.name in masks]
    return [file for file in images if file.name not in masks], skipped, problems


def _masks_among(names: Sequence[str]) -> set[str]:
    """`masks/a.png` or `a_mask.png`, beside `a.tif`. As an image it would count its cells again."""
    marked = {name for name in names if "mask" in name.lower() and _MASK.search(stem_of(name))}
    images = {_leaf(name) for name in names if name not in marked} if marked else set()
    return {name for name in marked if _MASK.sub("", _leaf(name)) in images}


def _leaf(name: str) -> str:
    return stem_of(name).rpartition("/")[2].casefold()


def _zarr_stores(files: Sequence[SourceFile]) -> tuple[str, ...]:
    """An uploaded Zarr image is many files, and gets one message."""
    stores: list[str] = []
    marks = (file.name for file in files if file.name.endswith(ZARR_MARKS))
    for folder in sorted(name[: name.rfind("/") + 1] for name in marks):
        if not (stores and folder.startswith(stores[-1])):
            stores.append(folder)
    return tuple(stores)


def _why_skipped(name: str) -> str | None:
    if any(map(is_hidden, name.split("/"))):
        return "Hidden."
    extension = _extension(name.removesuffix(".gz"))
    if not (extension in READABLE or extension in UNREADABLE or name.endswith("/")):
        return NOT_IMAGES.get(extension, "Not an image, by its name.")
    return next((reason for pattern, reason in BY_PRODUCTS if pattern.search(name)), None)


def _why_unreadable(name: str) -> str | None:
    if name.endswith("/"):
        return "The folder cannot be opened."
    if (extension := _extension(name)) in READABLE:
        return None
    if extension == "gz":
        return "The image is packed with gzip. Unpack it first."
    return unsupported(f"{MAKERS.get(extension, '')} {extension.upper()}".strip())


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""
