"""The learner `paper` on a real plate: does it tell the two kinds of control well apart?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features import Measurements, measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.paper_segmentation import estimate_thresholds, segment
from celltally.learning.learners import TrainingSet
from celltally.learning.paper import PaperLearner
from celltally.learning.thresholds import Thresholds
from tests.trials.labelled_cells import read_pixels, read_rows, row_at
from tests.trials.paper_features import seven_features

Fields = dict[str, tuple[Measurements, Outlines]]


def positive_shares(folder: Path) -> Iterator[list[str]]:
    """For each choice of features, the percentage of positive cells in the two kinds of well."""
    fields = _measure_plate(folder)
    features, stages = _labels(folder, fields)
    cells = np.concatenate([measured.values for measured, _ in fields.values()])
    roles = _roles(folder, fields)
    names = next(iter(fields.values()))[0].names
    print(f"\ntranslocation-plate: {len(cells)} cells; {len(stages)} labels lie on one")
    for title, chosen in (
        ("seven, on GFP", seven_features(names, 1)),
        ("all but the nuclear contrast", [n if "contrast" not in n else "" for n in names]),
        ("all", names),
    ):
        images = np.arange(len(stages))
        training = TrainingSet(
            tuple(chosen), features, stages, images, cells, Thresholds().accept, 0
        )
        predicted = PaperLearner(training).combiner.predict(cells)
        yield [title, *(_share(predicted[roles == role]) for role in ("negative", "positive"))]


def _measure_plate(folder: Path) -> Fields:
    images = {
        gfp.name: np.concatenate(
            [read_pixels(gfp), read_pixels(gfp.with_name(gfp.name.replace("_w1", "_w2")))]
        )
        for gfp in sorted((folder / "images").glob("*_w1.tif"))
    }
    thresholds = estimate_thresholds(list(images.values()), nucleus_channel=1)
    outlines = {name: segment(pixels, thresholds) for name, pixels in images.items()}
    return {name: (measure(images[name], each), each) for name, each in outlines.items()}


def _labels(folder: Path, fields: Fields) -> tuple[NDArray[np.float32], NDArray[Any]]:
    features, stages = [], []
    for point in read_rows(folder / "labels.csv"):
        measured, outlines = fields[point["image"]]
        if (row := row_at(measured, outlines, float(point["x"]), float(point["y"]))) is not None:
            features.append(measured.values[row])
            stages.append(point["label"])
    return np.array(features), np.array(stages)


def _roles(folder: Path, fields: Fields) -> NDArray[Any]:
    """The role of each cell's well."""
    role = {row["well"]: row["role"] for row in read_rows(folder / "platemap.csv")}
    counts = [len(measured.numbers) for measured, _ in fields.values()]
    return np.repeat([role[name.split("_")[1]] for name in fields], counts)


def _share(predicted: NDArray[Any]) -> str:
    return f"{100 * np.mean(predicted[predicted != 'no_gfp'] == 'positive'):.1f}"
