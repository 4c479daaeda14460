"""How speckled a set's nuclei are, so that their pattern is not taken for borders between them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.fluorescent.light import light_of
from celltally.imaging.segmentation.fluorescent.nuclei import Ruler, outline_nuclei
from celltally.imaging.segmentation.planes import blurred

SMOOTH, SPECKLED = 0.01, 0.02  # depths of the dips, as a share of the light
INSIDE = 0.12  # diameters from the edge


def grain_of(planes: Sequence[NDArray[Any]], diameter: float) -> float:
    """From 0 to 1, by the dips inside the nuclei: a smooth one is a dome, and has none."""
    dips = np.concatenate([_dips(plane, diameter) for plane in planes])
    return float(np.interp(np.median(dips), [SMOOTH, SPECKLED], [0, 1])) if dips.size else 0.0


def _dips(plane: NDArray[Any], diameter: float) -> NDArray[Any]:
    """For each nucleus, how far its inner pixels fall below their surroundings, on average."""
    light = light_of(plane, diameter)
    found, size = outline_nuclei(plane, Ruler(diameter, grain=1)).labels, light.fine.shape[::-1]
    labels = np.asarray(cv2.resize(found, size, interpolation=cv2.INTER_NEAREST), np.int32)
    depth = cv2.distanceTransform((labels > 0).view(np.uint8), cv2.DIST_L2, 3)
    inner = depth > INSIDE * light.diameter
    around = blurred(light.fine, 0.1 * light.diameter)[inner]
    dips = np.maximum(around - light.fine[inner], 0)
    lights = np.bincount(labels[inner], around)
    return np.asarray(np.bincount(labels[inner], dips)[lights > 0] / lights[lights > 0])
