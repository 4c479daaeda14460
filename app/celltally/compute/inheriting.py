"""The labelled rows of another project's model, as part of this project's training set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.formats.exports.model_file import Manifest, read_model
from celltally.learning.learners import PRETRAINED, TrainingSet
from celltally.learning.lighting import LIGHTING, PIXEL_SIZE
from celltally.learning.novelty import Familiarity
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder

COMPARED = 2_000  # cells


@dataclass(frozen=True)
class Inheritance:
    key: str
    stages: Ints  # of each row, as this project's ids; 0 for a stage that it has removed


@dataclass(frozen=True)
class Differences:
    """Between some new cells and those that a model learned from."""

    missing: list[str]  # measurements that they lack
    strange: float  # the share that gets a lower confidence
    causes: dict[str, float]  # the same by kind of feature
    brightness: list[float]  # of each channel, as a factor
    pixel_sizes: tuple[float, float]  # theirs and the model's; NaN where unknown


def store(folder: DataFolder, path: Path) -> tuple[Manifest, str]:
    manifest, arrays = read_model(path)
    facts = {name: getattr(manifest, name) for name in ("population", "discount")}
    facts["names"] = manifest.features
    stored = {name: np.asarray(value) for name, value in facts.items()}
    return manifest, folder.save_arrays("models", {**arrays, **stored})


def join(folder: DataFolder, inherited: Inheritance, own: TrainingSet) -> TrainingSet:
    """The inherited rows come first. With no labels of its own, it is the same model again."""

    def stored(name: str) -> NDArray[Any]:
        return folder.array("models", inherited.key, name)

    features, others = (
        _aligned(stored(n), stored("names"), own.names) for n in ("features", "unlabelled")
    )
    # A cell that is labelled here too would vouch for itself when it is held out.
    again = {row.tobytes() for row in own.features[:, : own.measured]}
    kept = (inherited.stages > 0) & [
        row.tobytes() not in again for row in features[:, : own.measured]
    ]
    images, picked = stored("images")[kept], stored("picked")[kept]
    labelled_here = len(own.stages) > 0
    return replace(
        own,
        features=np.vstack([features[kept], own.features]),
        stages=np.append(inherited.stages[kept], own.stages),
        images=np.append(images - images.max(initial=0) - 1, own.images),
        picked=np.append(picked, own.picked),
        unlabelled=np.vstack([others[::2], own.unlabelled[::2]]) if labelled_here else others,
        population=int(stored("population")) + own.population * labelled_here,
        discount=min(own.discount, float(stored("discount"))),
    )


def differences(folder: DataFolder, key: str, cells: Catalogue) -> Differences:
    every = folder.array("models", key, "names").tolist()
    names = [name for name in every if not name.startswith(PRETRAINED)]
    known = np.array(folder.array("models", key, "features")[:, : len(names)])
    drawn = np.random.default_rng(0).permutation(cells.cell_count)[:COMPARED]
    new, familiarity = cells.features(folder, drawn, names), Familiarity(known, names, 0)
    middles = {name: (_median(new[:, n]), _median(known[:, n])) for n, name in enumerate(names)}
    present = cells.columns(folder)
    return Differences(
        missing=[name for name in names if name not in present and not name.startswith(LIGHTING)],
        strange=float(np.mean(familiarity.trust(new) < 1)),
        causes=familiarity.causes(new),
        brightness=[a / b for name, (a, b) in middles.items() if ".company." in name and b],
        pixel_sizes=middles.get(PIXEL_SIZE, (np.nan, np.nan)),
    )


def _aligned(rows: NDArray[Any], names: NDArray[Any], wanted: Sequence[str]) -> NDArray[Any]:
    places = {name: place for place, name in enumerate(names.tolist())}
    padded = np.hstack([rows, np.full((len(rows), 1), np.nan, np.float32)])
    return padded.take([places.get(name, -1) for name in wanted], axis=1)


def _median(values: NDArray[Any]) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
