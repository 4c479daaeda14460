"""Decide which images of an OME-TIFF description belong to one file.

A set may span several files, each describing all of it. An image is read from the file that holds
its first plane and from no other, so that no cell is counted twice.
"""

import re
from math import prod
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import TiffFile

from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import INCOMPLETE, check_plane_count

PLANE_FILES = "{*}Pixels/{*}TiffData/{*}UUID"
NEIGHBOUR = re.compile(r"[^/\\:]+\.(tiff?|tf2|tf8|btf|ome|xml)", re.IGNORECASE)


def images_begun_in(companions: Companions, description: str) -> str | None:
    """The description, cut down to the images that begin in this file; None if there are none."""
    root = ElementTree.fromstring(description)
    own = _own_id(root, companions.own_name)
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        root = _description_in(companions, pointer.get("MetadataFile", ""))
    images = [image for image in root.findall("{*}Image") if _has_planes_in(image, own)]
    if not images:
        raise InputError(
            "The file is not among those that its OME description lists. If the images were saved "
            "in several files, import their folder with the names unchanged."
        )
    begun = {image for image in images if _begins_here(image, own, companions)}
    root[:] = [part for part in root if part in begun or not part.tag.endswith("Image")]
    root.set("UUID", own)  # how tifffile knows this file, whatever it is called now
    return ElementTree.tostring(root, "unicode") if begun else None


def check_complete(tiff: TiffFile) -> None:
    """tifffile passes over an image that it cannot lay out, and puts zeros for absent planes."""
    promised = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
    found = [series for series in tiff.series if series.kind == "ome"]
    if len(found) != len(promised) or any(page is None for series in found for page in series):
        raise InputError(INCOMPLETE)


def lists_planes(description: str) -> bool:
    """Some programs write OME metadata that does not say where the planes are."""
    return "TiffData" in description or "BinaryOnly" in description


def _own_id(root: Element, own_name: str) -> str:
    files = {f.text or "": f.get("FileName") for f in root.iterfind("{*}Image/" + PLANE_FILES)}
    named = [uuid for uuid, name in files.items() if name == own_name or len(files) == 1]
    return root.get("UUID") or (named[0] if named else "")


def _description_in(companions: Companions, name: str) -> Element:
    path = _neighbour(companions, name)
    if name.lower().endswith((".ome", ".xml")):
        return ElementTree.parse(path).getroot()
    with TiffFile(path) as tiff:
        return ElementTree.fromstring(tiff.pages.first.description)


def _has_planes_in(image: Element, own: str) -> bool:
    files = [file.text for file in image.iterfind(PLANE_FILES)]
    return own in files or (not files and image.find("{*}Pixels/{*}TiffData") is not None)


def _begins_here(image: Element, own: str, companions: Companions) -> bool:
    files = image.findall(PLANE_FILES)
    others = [file for file in files if file.text != own]
    paths = {name: _neighbour(companions, name) for name in {f.get("FileName", "") for f in others}}
    if companions.uploads is not None:  # they are stored under other names
        for file in others:
            file.set("FileName", str(paths[file.get("FileName", "")].absolute()))
    _check_plane_count(image)
    return not files or files[0].text == own


def _check_plane_count(image: Element) -> None:
    """tifffile makes a list as long as the description claims."""
    pixels = image.findall("{*}Pixels")[0]
    claims = [int(part.get("PlaneCount", 1)) for part in pixels.iterfind("{*}TiffData")]
    check_plane_count(max(prod(int(pixels.get(f"Size{axis}", 1)) for axis in "CZT"), *claims))


def _neighbour(companions: Companions, name: str) -> Path:
    """A file that the description names. It must lie in the same folder, links resolved."""
    if NEIGHBOUR.fullmatch(name) and (other := companions.find(name)):
        return other
    raise InputError(
        f"The image is saved in several files, and {name[:100]!r} is missing. "
        "Import the folder that holds them all."
    )
