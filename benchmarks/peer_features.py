"""CellProfiler's features, by cp-measure: `PEER_PYTHON peer_features.py CUT_OUTS.npz OUT.npy`.

Shape, Zernike and Feret, and in each channel intensity, radial distribution and texture; of the
cell, and of the nucleus where most cells have one of their own.
"""

import sys
import warnings

import numpy as np
from cp_measure.bulk import get_core_measurements

AT_ONCE = 40
POSITIONS = ("Location", "Center", "BoundingBoxM", "SpatialMoment")


def mosaic(cells: list) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells one under another: pixels, cell numbers and nucleus numbers."""
    width, parts = max(patch.shape[1] for _, patch in cells), []
    for number, (pixels, patch) in enumerate(cells, 1):
        nucleus = patch == 2 if (patch == 2).any() else patch > 0
        planes = np.stack([*pixels, (patch > 0) * number, nucleus * number])
        parts.append(np.pad(planes, [(0, 0), (2, 2), (2, width + 2 - patch.shape[1])]))
    stacked = np.concatenate(parts, axis=1)
    return stacked[:-2], stacked[-2].astype(np.int32), stacked[-1].astype(np.int32)


def measure(pixels: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    functions, tables = get_core_measurements(), []
    for mask in masks:
        tables += [functions[name](mask, pixels[0]) for name in ("sizeshape", "zernike", "feret")]
        for name in ("intensity", "radial_distribution", "texture"):
            tables += [functions[name](mask, plane) for plane in pixels]
    kept = (v for t in tables for name, v in t.items() if not any(w in name for w in POSITIONS))
    return np.column_stack(list(kept))


def main(source: str, target: str) -> None:
    stored = np.load(source)
    cells = [(stored[f"pixels{n}"], stored[f"patch{n}"]) for n in range(len(stored) // 2)]
    white = np.max([pixels.max(axis=(1, 2)) for pixels, _ in cells], axis=0)[:, None, None]
    nucleated = np.mean([1 in patch and 2 in patch for _, patch in cells]) > 0.5
    rows = []
    for start in range(0, len(cells), AT_ONCE):
        pixels, *masks = mosaic(cells[start : start + AT_ONCE])
        rows.append(measure(pixels / white, masks[: 1 + nucleated]))
    np.save(target, np.nan_to_num(np.concatenate(rows), posinf=0, neginf=0).astype(np.float32))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
