"""The one cell that a crop is centred on."""

import numpy as np

from celltally.imaging.segmentation.basins import Labels
from celltally.imaging.segmentation.fluorescent.nuclei import Nuclei

SISTERS_APART = 2.0  # diameters at most
SISTERS_UNLIKE = 3.0  # times, in their total light


def central_numbers(nuclei: Nuclei, diameter: float) -> list[int]:
    """The nucleus in the middle, or the two of a dividing cell, whose middle lies between them."""
    if nuclei.areas.size == 0:
        return []
    offsets = nuclei.centres - (np.array(nuclei.labels.shape)[:, None] - 1) / 2
    away = np.hypot(*offsets)
    first = int(np.argmin(away - np.sqrt(nuclei.areas / np.pi)))
    between = np.hypot(*(offsets + offsets[:, [first]])) / 2
    apart = np.hypot(*(offsets - offsets[:, [first]]))
    totals = nuclei.areas * nuclei.looks.light
    alike = np.abs(np.log(totals / totals[first])) < np.log(SISTERS_UNLIKE)
    sisters = alike & (between < 0.75 * away[first]) & (apart < SISTERS_APART * diameter)
    second = [int(np.argmin(np.where(sisters, between, np.inf)))] if sisters.any() else []
    return [index + 1 for index in (first, *second)]


def as_one(labels: Labels, numbers: list[int]) -> Labels:
    ones = np.zeros(max(labels.max(), *numbers, 0) + 1, np.int32)
    ones[numbers] = 1
    return ones.take(labels)
