"""The fastest open stack: scikit-image's watershed, then cp-measure on Numba.

Run by `benchmarks.speed` with the peer's own Python. Prints the cells, features and seconds of
each file as JSON.
"""

import json
import sys
import time

import cp_measure
import numpy as np
import tifffile
from cp_measure.bulk import get_core_measurements
from scipy import ndimage
from skimage import feature, filters, segmentation

FEATURES = ("sizeshape", "feret", "intensity", "zernike", "texture")


def run(path: str) -> tuple[int, int, float]:
    start = time.perf_counter()
    pixels = tifffile.imread(path)
    smooth = filters.gaussian(pixels, 1)
    foreground = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(foreground)
    peaks = feature.peak_local_max(distance, min_distance=5, exclude_border=False)
    seeds = np.zeros(pixels.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    cells = segmentation.watershed(-distance, seeds, mask=foreground)
    scaled, functions = pixels / np.iinfo(pixels.dtype).max, get_core_measurements()
    columns = sum(len(functions[name](cells, scaled)) for name in FEATURES)
    return int(cells.max()), columns, time.perf_counter() - start


if __name__ == "__main__":
    cp_measure.set_accelerator("numba")
    print(json.dumps([run(path) for path in sys.argv[1:]]))
