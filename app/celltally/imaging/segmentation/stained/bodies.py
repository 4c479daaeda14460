"""The body around the nucleus in a crop, told from the ground by density, from red cells by hue."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from celltally.imaging.segmentation.planes import blurred
from celltally.imaging.segmentation.stained.contour import Rays
from celltally.imaging.segmentation.stained.density import TINY, Array, quantile

CUT = 0.4  # the edge lies at this share of the cytoplasm's signal
STAINED = 0.1  # share of the nucleus's density above which a pixel is not ground
CLEAR = 0.06  # density below which there is no cytoplasm around the seed
ROOMY = 0.4  # a cell that fills less of its crop leaves room for neighbours
BEYOND_GAP = 0.2  # what stain is worth once a ray has crossed clear ground
EDGE = 2.0  # what a sharp edge is worth, in pixels of cytoplasm


def off_centre(shape: tuple[int, ...]) -> Array:
    """The squared distance from the middle; 1 on the ellipse that fits the frame."""
    y, x = ((np.arange(side, dtype=np.float32) * 2 + 1) / side - 1 for side in shape[:2])
    return np.asarray(y[:, None] ** 2 + x**2)


@dataclass(frozen=True)
class Surroundings:
    """A crop's (H, W, C) densities, seen from `seed`: the nucleus, or all of a dark cell."""

    stains: Array
    seed: Array

    @cached_property
    def dense(self) -> Array:
        return self.stains[..., self.stains.shape[2] // 2]

    @cached_property
    def colour(self) -> Array:
        return np.asarray(quantile(self.stains[self.seed], 0.5))

    @cached_property
    def darkness(self) -> float:
        return max(float(self.colour[len(self.colour) // 2]), TINY)

    @cached_property
    def away(self) -> Array:
        """The distance from the seed, in its radii, less the blur of its edge."""
        pixels = cv2.distanceTransform((~self.seed).view(np.uint8), cv2.DIST_L2, 3)
        return np.asarray((pixels - 1) / float(np.sqrt(np.count_nonzero(self.seed) / np.pi)))

    @cached_property
    def ring(self) -> Array:
        """Where the cytoplasm is, if there is any."""
        ring = (self.away > 0.1) & (self.away <= 0.45) & (self.dense < 0.75 * self.darkness)
        return np.asarray(ring if ring.any() else self.seed)

    @cached_property
    def neighbours(self) -> Array | None:
        """The (N, C) densities of other cells, near the frame."""
        far = (off_centre(self.seed.shape) > 0.6) & (self.away > 0.5)
        others = self.stains[far & (self.dense > STAINED * self.darkness)]
        return others if len(others) > 0.02 * np.count_nonzero(far) else None

    def own_hue(self) -> tuple[Array, float] | None:
        """Channel weights that cancel neighbours of any thickness, and what they leave of them."""
        if self.neighbours is None or len(self.colour) == 1:
            return None
        hue = _unit(quantile(self.neighbours, 0.5))
        parts = (self.colour, self.stains[self.ring].mean(axis=0))
        weights = _unit(np.sum([_unit(part - hue * (hue @ part)) for part in parts], axis=0))
        return weights, max(float(quantile(np.abs(self.neighbours @ weights), 0.5)), TINY)


def body(around: Surroundings, by_hue: bool, sensitivity: float) -> Array:
    """The uint8 mask of the smooth outline that holds the most cytoplasm and the least else."""
    ease = 2.0**-sensitivity
    if quantile(around.dense[around.ring], 0.75) < ease * CLEAR:
        return around.seed.view(np.uint8)
    stained = _by_density(around, ease)
    evidence = np.minimum(stained, _by_hue(around, ease)) if by_hue else stained.copy()
    # Whoever cut the crop left the cell inside it, so the corners hold something else.
    evidence -= 2 * np.maximum(off_centre(evidence.shape) - 0.5, 0)
    hull = cv2.convexHull(cv2.findNonZero(around.seed.view(np.uint8)))
    for plane in (evidence, stained):
        cv2.fillConvexPoly(plane, hull, (1,))
    x, y, width, height = cv2.boundingRect(hull)
    rays = Rays((x + (width - 1) / 2, y + (height - 1) / 2), 2 + int(0.6 * max(evidence.shape)))
    gains = _gains(rays.sample(evidence, -1), rays.sample(stained, -1))
    mask = rays.enclose(gains, evidence.shape)
    return np.asarray((mask if by_hue or mask.mean() > ROOMY else _pruned(mask)) | around.seed)


def _pruned(mask: Array) -> Array:
    """With no hue to go by, a touching cell is known only as a bulge narrower than the body."""
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    radius = 0.75 * float(depth.max())
    reach = cv2.distanceTransform((depth < radius).view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(mask & (reach <= 1.1 * radius))


def _by_density(around: Surroundings, ease: float) -> Array:
    """From -1, ground, to 1, stained."""
    cytoplasm = float(quantile(around.dense[around.ring], 0.65))
    level = min(max(cytoplasm, STAINED * around.darkness), 2 * STAINED * around.darkness)
    return _vote(around.dense, ease * CUT * level)


def _by_hue(around: Surroundings, ease: float) -> Array:
    """From -1, the neighbours' hue, to 1: another hue, or far darker than they are."""
    own = around.own_hue()
    if own is None or around.neighbours is None:
        return np.ones_like(around.dense)
    weights, residue = own
    unmixed = around.stains @ weights
    cut = min(CUT * quantile(unmixed[around.ring], 0.5), STAINED * (around.colour @ weights))
    cut = ease * max(float(cut), 2 * residue)
    # Hue is speckled by granules and by JPEG. The clip keeps the nucleus from bleeding outwards.
    smooth = blurred(np.maximum(np.minimum(unmixed, 3 * cut), 0), len(unmixed) / 120)
    darker = around.dense > 2.5 * quantile(around.neighbours[:, 1], 0.75)
    return np.where(darker, np.float32(1), _vote(smooth, cut))


def _vote(signal: Array, cut: float) -> Array:
    return np.asarray(np.maximum(np.minimum(signal / cut - 1, 1), -1))


def _gains(along: Array, stained: Array) -> Array:
    """What each ray collects by ending at each step."""
    past_gap = np.minimum.accumulate(stained, axis=1) < -0.5
    gains = np.cumsum(along * np.where(along < 0, 2, np.where(past_gap, BEYOND_GAP, 1)), axis=1)
    gains[:, 1:-1] += EDGE * np.maximum(along[:, :-2] - along[:, 2:], 0)
    return np.asarray(gains, np.float32)


def _unit(vector: Array) -> Array:
    return vector / max(float(vector @ vector) ** 0.5, TINY)
