"""The best closed outline around a point, by dynamic programming in polar coordinates."""

import cv2
import numpy as np

from celltally.imaging.segmentation.stained.density import Array

STIFFNESS = 0.4  # the price of a step along a ray, against what a pixel of cytoplasm gains


class Rays:
    """Straight lines from a centre, sampled once a pixel."""

    def __init__(self, centre: tuple[float, float], length: int) -> None:
        angles = np.linspace(0, 2 * np.pi, min(64, max(24, length)), endpoint=False)
        steps = np.arange(length)
        self.x = (centre[0] + np.outer(np.cos(angles), steps)).astype(np.float32)
        self.y = (centre[1] + np.outer(np.sin(angles), steps)).astype(np.float32)

    def sample(self, plane: Array, beyond: float) -> Array:
        """(rays, steps) values, which are `beyond` outside the image."""
        return cv2.remap(plane, self.x, self.y, cv2.INTER_LINEAR, borderValue=(beyond,) * 4)

    def enclose(self, gains: Array, shape: tuple[int, ...]) -> Array:
        """The mask within the smooth outline that collects the most of `gains`."""
        rays, ends = np.arange(len(gains)), _best_path(gains)
        corners: Array = np.stack([self.x[rays, ends], self.y[rays, ends]], axis=1)
        corners = (2 * corners + np.roll(corners, 1, 0) + np.roll(corners, -1, 0)) / 4
        points = np.rint(corners * 16).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [points], 1, shift=4)


def _best_path(gains: Array) -> Array:
    """A step for each ray. Running on past both ends closes the path without trying each start."""
    count, length = gains.shape
    steps = np.arange(length, dtype=np.float32)
    # A jump is judged against the arc between two rays, so that size does not matter.
    arcs = (steps[:, None] + steps + 2) * (np.pi / count)
    costs = STIFFNESS * (steps[:, None] - steps) ** 2 / arcs
    lead, every = count // 4, np.arange(length)
    total, origins = np.zeros(length, np.float32), []
    for ray in range(-lead, count + lead):
        options = total - costs
        origins.append(options.argmax(axis=1))
        total = options[every, origins[-1]] + gains[ray % count]
    path = [total.argmax()]
    for origin in origins[:lead:-1]:
        path.append(origin[path[-1]])
    return np.array(path[::-1][:count])
