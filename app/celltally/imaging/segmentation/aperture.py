"""The round field stop that shows, black, in photographs taken through an eyepiece."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.planes import despeckled, filled

GLANCE = 128  # pixels to a side that are enough to find it
BLACK = 0.25  # of the light that the brightest tenth of the image has
LEAST_RADIUS = 0.3  # of the shorter side
LEAST_BLACK = 0.005  # share of the image
ROUNDNESS = 0.015  # radii by which most of the rim may stray from a circle
CLEAR = 0.97  # radii within which the stop casts no shadow


@dataclass(frozen=True)
class Aperture:
    x: float
    y: float
    radius: float

    def inside(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """A view of the largest square that is clear of the stop."""
        half = self.radius * CLEAR / 2**0.5
        rows, columns = (
            slice(max(0, int(at - half)), max(1, int(at + half))) for at in (self.y, self.x)
        )
        return pixels[:, rows, columns]

    def stop(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        y, x = (np.arange(side, dtype=np.float32) for side in shape)
        return np.asarray(np.hypot(y[:, None] - self.y, x - self.x) > CLEAR * self.radius)

    def cleared(self, planes: NDArray[Any]) -> NDArray[Any]:
        """A copy in which the bright ground at the rim goes on outwards, in place of the stop."""
        stop = self.stop(planes.shape[1:])
        return np.stack([np.where(stop, self._ground(plane), plane) for plane in planes])

    def _ground(self, plane: NDArray[Any]) -> NDArray[Any]:
        step = max(1, min(plane.shape) // GLANCE)
        side = max(3, int(0.3 * self.radius / step) | 1)
        brightest = cv2.dilate(despeckled(plane[::step, ::step]), np.ones((side, side), np.uint8))
        y, x = np.indices(brightest.shape) * step - np.array([self.y, self.x])[:, None, None]
        inwards = CLEAR * self.radius / np.maximum(np.hypot(y, x), CLEAR * self.radius)
        places = np.dstack([x * inwards + self.x, y * inwards + self.y]).astype(np.float32) / step
        ground = cv2.remap(brightest, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(cv2.resize(ground, plane.shape[::-1]), plane.dtype)


def aperture_of(pixels: NDArray[Any]) -> Aperture | None:
    """If all the light lies in one large, true circle."""
    step = max(1, min(pixels.shape[1:]) // GLANCE)
    glance = despeckled(pixels[:, ::step, ::step].max(axis=0))
    lit = (glance > BLACK * np.quantile(glance[::2, ::2], 0.9)).view(np.uint8)
    if not 0.15 < lit.mean() < 1 - LEAST_BLACK or min(lit.shape) < GLANCE / 2:
        return None
    contours = cv2.findContours(filled(lit), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline = max(contours, key=cv2.contourArea)
    rim = outline.reshape(-1, 2)
    rim = rim[((rim > 0) & (rim < np.array(lit.shape[::-1]) - 1)).all(axis=1)]
    if len(rim) < GLANCE / 4 or cv2.contourArea(outline) < 0.9 * lit.sum():
        return None
    centre, radius, stray = _circle(rim.astype(float))
    y, x = np.nonzero(lit)
    holds_light = np.mean(np.hypot(x - centre[0], y - centre[1]) < radius + 1) > 0.95
    if not holds_light or stray > ROUNDNESS * radius or radius < LEAST_RADIUS * min(lit.shape):
        return None
    return Aperture(float(centre[0] * step), float(centre[1] * step), (radius - 0.5) * step)


def _circle(points: NDArray[Any]) -> tuple[NDArray[Any], float, float]:
    """By least squares: the centre, the radius, and how far most points stray from it."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
    distances = np.hypot(*(points - centre).T)
    radius = float(np.median(distances))
    return centre, radius, float(np.quantile(np.abs(distances - radius), 0.8))
