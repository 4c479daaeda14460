"""A model as one file: a zip of `model.json` and the arrays that it is refitted from."""

import zlib
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.archives import zip_stream

FORMAT = 1
MANIFEST = "model.json"
ARRAYS = {"features": "f4", "unlabelled": "f4", "stages": "i8", "images": "i8", "picked": "?"}
NO_MODEL = "It is not a model file from `celltally export PROJECT model`, or it is damaged."
Arrays = Mapping[str, NDArray[Any]]
Share = Annotated[float, Field(gt=0, le=1)]


class SavedStage(BaseModel):
    id: int
    name: str
    parent: str | None
    colour: str
    key: str | None


class SavedSet(BaseModel, from_attributes=True):
    """How one set of images was outlined and shown."""

    channels: list[str]
    dtype: str
    colour: bool
    one_cell: bool
    profile: dict[str, Any]
    recipe: dict[str, Any]
    recipe_basis: dict[str, Any]
    contrast: list[list[float]]
    crop_side: int | None


class Manifest(BaseModel):
    format: int = FORMAT
    celltally: str
    project: str
    version: int
    learner: Literal["default", "hierarchical", "paper"]
    seed: int = Field(ge=0, lt=2**32)
    accept: Share
    review: Share
    discount: Share
    population: int = Field(ge=0)
    stages: list[SavedStage] = Field(max_length=limits.STAGES + 1)
    positive: str | None
    working_point: Share
    count_border: bool
    features: list[str]
    from_tables: bool
    from_masks: bool
    channels: list[str]
    channel_looks: list[dict[str, str]]
    segmentation: dict[str, Any]
    sets: list[SavedSet]
    longest_side: int  # of its images


def model_pieces(manifest: Manifest, arrays: Arrays) -> Iterator[bytes]:
    stored = ((f"{name}.npy", _npy(arrays[name].astype(kind))) for name, kind in ARRAYS.items())
    return zip_stream([(MANIFEST, manifest.model_dump_json(indent=1).encode()), *stored])


def read_model(path: Path) -> tuple[Manifest, Arrays]:
    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.MODEL_BYTES:
                raise TooLargeError(f"A model can be at most {limits.MODEL_BYTES >> 30} GiB.")
            manifest = _manifest(archive.read(MANIFEST))
            arrays = {
                name: np.load(BytesIO(archive.read(f"{name}.npy")), allow_pickle=False).astype(kind)
                for name, kind in ARRAYS.items()
            }
    except (
        BadZipFile,
        KeyError,
        ValueError,
        TypeError,
        EOFError,
        MemoryError,
        zlib.error,
    ) as error:
        raise InputError(NO_MODEL) from error
    _check(manifest, arrays)
    return manifest, arrays


class _Header(BaseModel):
    format: int


def _manifest(text: bytes) -> Manifest:
    if _Header.model_validate_json(text).format > FORMAT:
        raise InputError("It was written by a newer celltally. Upgrade this one.")
    return Manifest.model_validate_json(text)


def _check(manifest: Manifest, arrays: Arrays) -> None:
    rows, width = arrays["stages"].size, len(manifest.features)
    shapes = [(rows, width), (arrays["unlabelled"].size // max(width, 1), width), *[(rows,)] * 3]
    known = np.isin(arrays["stages"], [stage.id for stage in manifest.stages])
    finite = not any(np.isinf(arrays[name]).any() for name in ("features", "unlabelled"))
    if [each.shape for each in arrays.values()] != shapes or not (rows and known.all() and finite):
        raise InputError(NO_MODEL)


def _npy(array: NDArray[Any]) -> bytes:
    np.save(buffer := BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()
