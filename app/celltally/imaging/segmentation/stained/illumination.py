"""A field's optical density, against a ground that may be unevenly lit."""

from dataclasses import dataclass

import cv2
import numpy as np

from celltally.imaging.segmentation.planes import blurred, enlarged, spread
from celltally.imaging.segmentation.stained.density import Array, density, otsu, quantile

FAINTEST = 0.02  # density; JPEG blocks and what is left of uneven light stay below it
NOISE_MARGIN = 4.0
GLARE = 0.02  # density by which an arrow or a scale bar outshines nearly all the ground
STEPS = 11  # of the ground's grid, to a span


@dataclass(frozen=True)
class Stain:
    """A field's smoothed density, and the floor below which that is noise."""

    dense: Array
    floor: float

    def is_blank(self, level: float, sensitivity: float) -> bool:
        """Peaks of noise pass the floor here and there, but only just."""
        return bool(level < 1.35 * self.floor * 1.3**-sensitivity)

    def level(self) -> float:
        """The density of a typical cell's rim. It is approached from below: a white cell, which is
        several times as dense, then cannot make the red cells pass for ground.
        """
        values = few(self.dense)
        least = max(self.floor, 0.1 * float(quantile(values, 0.995)))
        for _ in range(3):
            stained = values[values > least]
            if stained.size == 0:
                return self.floor
            middle = float(quantile(stained, 0.5))
            least = max(self.floor, 0.45 * middle)
        return float(quantile(stained[stained <= 2 * middle], 0.7))


def few(plane: Array) -> Array:
    """Some tens of thousands of evenly spread values."""
    step = 1 + int(np.sqrt(plane.size) / 200)
    return plane[::step, ::step].ravel()


def stain_of(plane: Array, diameter: float, span: float) -> Stain:
    """For objects of this diameter, on a ground that shows at least once in `span` pixels."""
    sigma = max(0.7, diameter / 45)
    smooth = blurred(plane, sigma)
    dense = density(smooth, _ground(smooth, span))
    values = few(dense)
    # The ground was drawn through the brightest noise.
    dense -= quantile(values[values <= otsu(values)], 0.35)
    return Stain(dense, max(FAINTEST, NOISE_MARGIN * _noise(dense, 1 + round(2 * sigma))))


def _noise(dense: Array, lag: int) -> float:
    rows = dense[:: 1 + len(dense) // 64]
    return spread(rows[:, lag:] - rows[:, :-lag]) / 2**0.5 if rows.shape[1] > lag else 0.0


def _ground(smooth: Array, span: float) -> Array:
    """A closing of each block's brightest pixel, so that a narrow gap in a crowd is enough.

    A closing is wrong where light falls off towards the frame, so the trend is taken out first.
    """
    step = max(1, round(span / STEPS))
    brightest = cv2.dilate(smooth, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    coarse = np.log(np.maximum(brightest, 1e-20))
    closed = coarse
    for trend in range(3):
        surface = _trend(closed) if trend else np.zeros_like(coarse)
        rest = coarse - surface
        rest = np.minimum(rest, quantile(rest.ravel(), 0.97) + GLARE)
        closed = cv2.morphologyEx(rest, cv2.MORPH_CLOSE, np.ones((STEPS, STEPS), np.uint8))
        closed = cv2.blur(closed, (STEPS // 2, STEPS // 2)) + surface
    closed = np.minimum(closed, 80)  # a trend through black pixels can pass what float32 holds
    return enlarged(np.exp(closed), step, smooth.shape)


def _trend(plane: Array) -> Array:
    """The nearest surface that is a parabola along each axis."""
    down, across = (
        np.linalg.qr(np.vander(np.linspace(-1, 1, side), min(3, side), increasing=True))[0]
        for side in plane.shape
    )
    return np.asarray(down @ (down.T @ plane @ across) @ across.T, np.float32)
