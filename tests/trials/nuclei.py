"""Real nuclei, as they are and spoilt in several ways, outlined and scored."""

import cv2
import numpy as np

from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.recipes import calibrate, segment
from celltally.imaging.segmentation.sets import assign_sets
from celltally.imaging.segmentation.survey import survey
from tests.trials.labelled_cells import read_pixels

DEFAULTS = Choices()


def load(data):
    """Pairs of a plane and its mask, in the order of the file names."""
    files = [sorted((data / "nuclei" / name).iterdir()) for name in ("images", "masks")]
    return [
        tuple(cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in pair)
        for pair in zip(*files, strict=True)
    ]


def recipes_for(images, choices=DEFAULTS, one_cell=False, colour=False):
    """The recipe for each (C, H, W) image of one import, by the product's steps."""
    surveys = [survey(pixels, colour, one_cell) for pixels in images]
    sets, profiles = assign_sets(surveys, [None] * len(images), [])
    recipes = []
    for index in range(len(profiles)):
        members = [pixels for pixels, own in zip(images, sets, strict=True) if own == index]
        recipes.append(calibrate(members, colour, one_cell, choices, []))
    return [recipes[own] for own in sets]


def outline_all(images, choices=DEFAULTS, one_cell=False):
    recipes = recipes_for(images, choices, one_cell)
    return [segment(*pair, choices) for pair in zip(images, recipes, strict=True)]


def matches(found, truth):
    """The numbers of pairs with an IoU above 0.5, of found objects and of true ones."""
    found, truth = found.ravel().astype(np.int64), truth.ravel().astype(np.int64)
    found_areas, true_areas = np.bincount(found), np.bincount(truth)
    both = (found > 0) & (truth > 0)
    pairs, shared = np.unique(found[both] * len(true_areas) + truth[both], return_counts=True)
    union = found_areas[pairs // len(true_areas)] + true_areas[pairs % len(true_areas)] - shared
    counts = (2 * shared > union, found_areas[1:], true_areas[1:])
    return np.array([np.count_nonzero(values) for values in counts])


def f1(counts):
    hits, found, true = np.sum(counts, axis=0)
    return 2 * hits / (found + true)


def score(pairs, choices=DEFAULTS, alone=False):
    """Each field's `matches`."""
    images = [plane[None] for plane, _ in pairs]
    imports = [[pixels] for pixels in images] if alone else [images]
    outlines = [one for together in imports for one in outline_all(together, choices)]
    return [matches(one.cells, mask) for one, (_, mask) in zip(outlines, pairs, strict=True)]


def rescaled(factor):
    def spoil(plane, mask, rng):
        how = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
        plane = cv2.resize(plane, None, fx=factor, fy=factor, interpolation=how)
        return plane, cv2.resize(mask, plane.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    return spoil


def dimmed(plane, mask, rng):
    return np.rint(plane / 4).astype(np.uint8), mask


def shaded(plane, mask, rng):
    """The light falls to a third across the field, over a glow half as bright as the nuclei."""
    y, x = np.ix_(*(np.linspace(0, 1, side) for side in plane.shape))
    light = 1 / 3 + 2 / 3 * np.exp(-3 * ((x - 0.3) ** 2 + (y - 0.3) ** 2))
    return (100 * light * (plane + np.median(plane[mask > 0]) / 2)).astype(np.uint16), mask


def noisy(plane, mask, rng):
    """Noise of a fifth of the nuclei's contrast."""
    contrast = np.median(plane[mask > 0]) - np.median(plane[mask == 0])
    return (10 * (plane + rng.normal(300, contrast / 5, plane.shape))).astype(np.uint16), mask


def speckled(plane, mask, rng):
    """Grain a tenth of a nucleus wide, of which the brightest stands out as foci."""
    width = np.sqrt(np.count_nonzero(mask) / len(np.unique(mask)))
    grain = cv2.GaussianBlur(rng.standard_normal(plane.shape), (0, 0), max(0.7, width / 20))
    dark = np.median(plane[mask == 0])
    gain = np.where(mask > 0, np.exp(0.35 * grain / grain.std()), 1)
    return (20 * (dark + (plane - dark) * gain).clip(0)).astype(np.uint16), mask


SPOILERS = {
    **{f"Rescaled by {factor}": rescaled(factor) for factor in (0.5, 2, 3)},
    "Dimmed": dimmed,
    "Shaded": shaded,
    "Noisy": noisy,
    "Speckled": speckled,
}


def central_cells(folder, rows):
    """Whether each crop gives one cell, which has a nucleus and covers the labelled point."""
    crops = [read_pixels(folder / "images" / row["image"]) for row in rows]
    return np.array(
        [
            one.cells[int(row["y"]), int(row["x"])] == one.cells.max() == one.nuclei.max() == 1
            for one, row in zip(outline_all(crops, one_cell=True), rows, strict=True)
        ]
    )
