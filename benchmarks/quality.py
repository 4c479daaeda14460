"""How often sound fields are flagged, how often spoiled copies are, and what measuring costs.

Run: python -m benchmarks.quality DATA
"""

import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from celltally.formats.folders.fields import find_files, group_fields, read_field
from celltally.imaging.quality import OUT_OF_FOCUS, SATURATED, flag_fields, measure_quality
from celltally.imaging.segmentation.sets import assign_sets
from celltally.imaging.segmentation.survey import survey

NUCLEUS_CHANNELS = {"nuclei": 0, "red-cells": 0, "translocation-plate": 1}


def blurred(pixels, sigma):
    """Defocus leaves the camera's noise, so as much as the picture had is added again."""
    rng, planes = np.random.default_rng(0), []
    for plane in pixels.astype(np.float32):
        noise = 1.4826 * np.median(np.abs(np.diff(plane))) / np.sqrt(2)
        planes.append(cv2.GaussianBlur(plane, (0, 0), sigma) + rng.normal(0, noise, plane.shape))
    return np.clip(np.rint(planes), 0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)


def clipped(pixels, share):
    """As if exposed for so long that this share of the pixels reached the top."""
    return np.minimum(pixels, np.quantile(pixels, 1 - share, axis=(1, 2), keepdims=True))


SPOILED = {
    "blur 2 px": (OUT_OF_FOCUS, lambda pixels: blurred(pixels, 2)),
    "blur 4 px": (OUT_OF_FOCUS, lambda pixels: blurred(pixels, 4)),
    "5% clipped": (SATURATED, lambda pixels: clipped(pixels, 0.05)),
}


def sets_of(folder):
    """The pictures, in the sets that an import would make."""
    kinds = defaultdict(list)
    for field in group_fields(find_files([folder])).fields:
        for picture in read_field(field):
            kinds[len(picture.pixels), picture.pixels.dtype, picture.colour].append(picture)
    for pictures in kinds.values():
        surveys = [survey(picture.pixels, picture.colour, False) for picture in pictures]
        indices, _ = assign_sets(surveys, [None] * len(pictures), [])
        for wanted in set(indices):
            yield [p for p, index in zip(pictures, indices, strict=True) if index == wanted]


def score(folder, channel):
    """Each spoiled copy takes its original's place among the sound fields of its set."""
    tally = Counter()
    for pictures in sets_of(folder):
        sound, cells = [measure_quality(p.pixels, p.colour) for p in pictures], [1] * len(pictures)
        tally["fields"] += len(pictures)
        tally.update(flag for flags in flag_fields(sound, cells, channel) for flag in flags)
        for name, (flag, spoil) in SPOILED.items():
            for i, picture in enumerate(pictures):
                copy = measure_quality(spoil(picture.pixels), picture.colour)
                flags = flag_fields([*sound[:i], copy, *sound[i + 1 :]], cells, channel)
                tally[name] += flag in flags[i]
    return dict(tally)


def milliseconds():
    pixels = np.random.default_rng(0).integers(0, 4096, (1, 2048, 2048), np.uint16)
    start = time.process_time()
    for _ in range(50):
        measure_quality(pixels, False)
    return (time.process_time() - start) * 1000 / 50


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(f"2048 × 2048, one channel: {milliseconds():.1f} ms")
    for name, channel in NUCLEUS_CHANNELS.items():
        print(name, score(Path(sys.argv[1]) / name / "images", channel))
