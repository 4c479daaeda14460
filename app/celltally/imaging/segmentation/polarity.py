"""Whether cells are bright on a dark ground or dark on a bright one. No cue needs the exposure."""

from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.planes import (
    Plane,
    blurred,
    busiest_windows,
    despeckled,
    shrunk,
)

WINDOW, GLANCE, LEVELS = 768, 256, 4  # the window is reduced to a glance, and then halved
CLEAR_BULGE, CLEAR_CONTRAST = 0.08, 0.25
NOISE_MARGIN = 8.0  # times the squared slope that a quarter of the pixels stay below
LIT = 0.35  # share of the lamp's light that most of a slide passes, in every colour
TINT = 0.08  # saturation that JPEG does not give a grey picture


def ground_of(pixels: NDArray[Any], colour: bool, one_cell: bool) -> str | None:
    """None if unclear. One "dark" channel is enough: others may be brightfield."""
    if colour and _is_stained(pixels):
        return "bright"
    glances = [_glance(plane) for plane in busiest_windows(pixels, WINDOW, 1)[0]]
    cue, clear = (_contrast, CLEAR_CONTRAST) if one_cell else (bulge, CLEAR_BULGE)
    signs = [cue(glance) for glance in ([np.mean(glances, axis=0)] if colour else glances)]
    return "dark" if max(signs) > clear else "bright" if min(signs) < -clear else None


def _is_stained(pixels: NDArray[Any]) -> bool:
    """A stain takes colours out of the lamp's light, so the darker parts are the more tinted."""
    step = max(1, min(pixels.shape[1:]) // 32)
    few = np.nan_to_num(pixels[:3, ::step, ::step].reshape(3, -1).astype(np.float32)).clip(0, 1e15)
    least, most = few.min(axis=0), few.max(axis=0)
    order, tenth = np.argsort(few[1]), ceil(len(most) / 10)
    if np.median(least) <= LIT * most[order[-tenth:]].mean():
        return False
    tint = (1 - least / np.maximum(most, 1e-20))[order]
    return bool(tint[:tenth].mean() > tint[-tenth:].mean() + TINT)


def _glance(plane: NDArray[Any]) -> Plane:
    small = shrunk(despeckled(plane), ceil(min(plane.shape) / (GLANCE + 1)))
    return np.asarray((small - small.min()) / (np.ptp(small) or 1), np.float32)


def _contrast(crop: Plane) -> float:
    """By how many standard deviations the middle of a crop is brighter than its border."""
    middle = crop[tuple(slice(side // 4, side - side // 4) for side in crop.shape)]
    border = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    return float(middle.mean() - border.mean()) / (float(crop.std()) or 1)


def bulge(plane: Plane) -> float:
    """From 1 if all edges curve around their bright side, to -1 if around their dark one.

    Cells are convex, however crowded, saturated or unevenly lit. The ground's sides are hollow.
    """
    plane, around, edges = blurred(plane, 1), 0.0, 1e-9
    for _ in range(LEVELS):
        if min(plane.shape) < 12:
            break
        x, y, xx, xy, yy = (
            np.asarray(cv2.Sobel(plane, cv2.CV_32F, *orders))[1:-1, 1:-1]
            for orders in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
        )
        slope = x * x + y * y
        weights = np.maximum(slope - NOISE_MARGIN * np.quantile(slope[::4, ::4], 0.25), 0)
        around += float(np.vdot(weights, np.sign(2 * xy * x * y - xx * y * y - yy * x * x)))
        edges += float(weights.sum())
        plane = np.asarray(cv2.pyrDown(plane), np.float32)
    return around / edges
