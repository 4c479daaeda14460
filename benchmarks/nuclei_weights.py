"""Fit the weights in `imaging/segmentation/fluorescent/cues.py`, on the even fields of `nuclei`.

Run: python -m benchmarks.nuclei_weights DATA. Each field is also used spoilt and with a wrong
diameter, so that the weights lean on no one microscope.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from celltally.imaging.segmentation.basins import merge
from celltally.imaging.segmentation.fluorescent import cues, nuclei
from celltally.imaging.segmentation.fluorescent.light import light_of
from tests.trials.nuclei import load, noisy, recipes_for, speckled

REAL_IOU = 0.35  # an object with this much in common with a true nucleus is not debris


def cut_fields(pairs):
    """Each field's light, ruler and pieces, with the pixels that pieces share with true nuclei."""
    rng = np.random.default_rng(1)
    recipes = recipes_for([plane[None] for plane, _ in pairs])
    for (plane, mask), recipe in zip(pairs, recipes, strict=True):
        spoilt = [(spoil(plane, mask, rng)[0], 1) for spoil in (noisy, speckled)]
        for version, error in [(plane, 0.75), (plane, 1), (plane, 1.3), *spoilt]:
            ruler = nuclei.Ruler(error * recipe["diameter"])
            light = light_of(version, ruler.diameter)
            basins, pieces = nuclei.cut(light, ruler)
            truth = cv2.resize(mask, basins.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            shared = np.zeros((len(pieces.table), int(mask.max()) + 1))
            np.add.at(shared, (basins, truth), 1)
            yield light, ruler, pieces, shared


def by_region(shared, regions):
    summed = np.zeros_like(shared)
    np.add.at(summed, regions.owners, shared)
    return summed


def joining_examples(light, ruler, pieces, shared):
    """The choices met while the pieces are joined without a mistake."""
    examples = []

    def rightly(regions):
        votes = by_region(shared, regions)
        votes[:, 0] /= 5  # a piece is ground only if hardly any of it is a nucleus
        first, second = votes.argmax(axis=1)[regions.pairs.T]
        found, real = cues.joining_cues(regions, nuclei.full_area(light)), first * second > 0
        examples.append(({k: v[real] for k, v in found.items()}, (first == second)[real]))
        return np.where(first == second, 1 + found["neck"], -1)

    merge(pieces, rightly)
    return examples


def keeping_examples(light, ruler, pieces, shared):
    objects = nuclei.join(pieces, light, ruler)
    rows = nuclei.candidates(objects.table, light)
    if rows.size == 0:
        return []
    common = by_region(shared, objects)[rows]
    iou = common / (common.sum(axis=1, keepdims=True) + shared.sum(axis=0) - common)
    looks = cues.Looks.of(objects.table[rows])
    found = cues.keeping_cues(looks, nuclei.full_area(light), light.fine.shape)
    return [(found, iou[:, 1:].max(axis=1) > REAL_IOU)]


def fit(examples):
    rows = np.vstack([np.column_stack([*found.values(), answers]) for found, answers in examples])
    rows = np.unique(rows, axis=0)  # a pair that waits its turn is met in several rounds
    model = LogisticRegression(C=3, max_iter=2000).fit(rows[:, :-1], rows[:, -1])
    weights = np.round([*model.intercept_, *model.coef_[0]], 1).tolist()
    return dict(zip(["constant", *examples[0][0]], weights, strict=True))


def main(data):
    fields = list(cut_fields(load(data)[::2]))
    cues.JOINING = fit([one for field in fields for one in joining_examples(*field)])
    cues.KEEPING = fit([one for field in fields for one in keeping_examples(*field)])
    print(f"JOINING = {cues.JOINING}\nKEEPING = {cues.KEEPING}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
