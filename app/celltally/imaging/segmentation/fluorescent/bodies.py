"""Find out which channels show cell bodies, and grow the nuclei into them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.growth import grow
from celltally.imaging.segmentation.basins import Labels
from celltally.imaging.segmentation.fluorescent.nuclei import Nuclei
from celltally.imaging.segmentation.planes import (
    Plane,
    blurred,
    despeckled,
    disc,
    filled,
    ground,
    pixel_noise,
)

Mask = NDArray[np.uint8]
# {"channel": index, "kind": "lit", "sheet" or "brightfield", "edge": over the nuclei's light}
Body = dict[str, Any]

GROUND_SPAN, REACH, RIM = 8.0, 3.0, 0.12  # in nuclear diameters
COLLAR = (0.15, 0.35)  # from a nucleus's edge: beyond its glow, within most bodies
OWN_EDGE, OTHER_EDGE = 0.5, 0.3  # of the body's light, in the nucleus channel and in others
OWN_LEVELS = np.geomspace(0.17, 0.6, 20)  # of the nuclei's light; less is haze
LEAST_SHADOW = 3.0
COPY = 0.985  # correlation with the nucleus channel
CONFLUENT = 1.5  # diameters from a nucleus within which nine tenths of such a field lie
NOISE_MARGIN = 1.5  # standard deviations of single pixels, which smoothing cuts to under a third


def find_bodies(
    images: Sequence[NDArray[Any]], found: Sequence[Nuclei], own: int, diameter: float
) -> list[Body]:
    """`found` holds the nuclei of each image, none empty; `own` is their channel."""
    distances = [_distance_from(nuclei.labels) / diameter for nuclei in found]
    bodies: list[Body] = []
    for channel in sorted(range(len(images[0])), key=lambda channel: channel == own):
        planes = [image[channel] for image in images]
        if channel == own:
            body = None if bodies else _own_body(planes, found, distances, diameter)
        elif _are_copies(planes, [image[own] for image in images]):
            continue
        else:
            body = _other_body(planes, found, distances, diameter)
        bodies += [{"channel": channel, **body}] if body else []
    # Brightfield gives a single round cell its best outline, and a layer of flat cells its worst.
    lit = [body for body in bodies if body["kind"] != "brightfield"]
    if lit == bodies or (lit and min(images[0].shape[1:]) >= GROUND_SPAN * diameter):
        return lit
    return [max(bodies, key=lambda body: body.get("shadow", 0))]


def _are_copies(planes: Sequence[NDArray[Any]], others: Sequence[NDArray[Any]]) -> bool:
    """A grey or tinted picture shows its one stain in several colours."""
    pairs = zip(planes, others, strict=True)
    return all(_correlation(despeckled(one), despeckled(other)) > COPY for one, other in pairs)


def _correlation(one: Plane, other: Plane) -> float:
    first, second = (plane.astype(float) - plane.mean(dtype=float) for plane in (one, other))
    return float(np.mean(first * second) / (first.std() * second.std() or 1))


def body_mask(pixels: NDArray[Any], bodies: Sequence[Body], diameter: float, light: float) -> Mask:
    """Thresholds follow the nuclei's `light`: the exposure changes that, and few treatments do."""
    mask = np.zeros(pixels.shape[1:], np.uint8)
    for body in bodies:
        plane = pixels[body["channel"]]
        if body["kind"] == "brightfield":
            mask |= _relief_mask(plane, diameter)
        elif body["kind"] == "sheet":
            mask[:] = 1
        else:
            least = max(body["edge"] * light, NOISE_MARGIN * pixel_noise(plane))
            mask |= body_light(plane, diameter) > least
    return mask


def grown(nuclei: Labels, mask: Mask, diameter: float) -> Labels:
    """Every nucleus gets a rim at least, so that a dark cytoplasm can be measured too."""
    rims = cv2.dilate((nuclei > 0).view(np.uint8), disc(max(2, RIM * diameter)))
    mask = np.asarray(cv2.morphologyEx(np.maximum(mask, rims), cv2.MORPH_CLOSE, disc(1)), np.uint8)
    return grow(nuclei, mask.view(bool), round(REACH * diameter))


def _distance_from(labels: Labels) -> NDArray[Any]:
    return np.asarray(cv2.distanceTransform((labels == 0).view(np.uint8), cv2.DIST_L2, 5))


def body_light(plane: NDArray[Any], diameter: float) -> Plane:
    smooth = blurred(despeckled(plane), max(0.6, 0.04 * diameter))
    return smooth - ground(smooth, GROUND_SPAN * diameter)


def _relief(plane: NDArray[Any], diameter: float) -> Plane:
    """In transmitted light a cell is darker here and brighter there than the even ground."""
    smooth = despeckled(plane)
    level = np.median(np.concatenate([smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]]))
    if min(plane.shape) > GROUND_SPAN * diameter:
        level = cv2.blur(smooth, (round(3 * diameter) | 1,) * 2)
    return np.asarray(smooth - level)


def _relief_mask(plane: NDArray[Any], diameter: float) -> Mask:
    relief = blurred(np.abs(_relief(plane, diameter)), max(0.6, 0.04 * diameter))
    few = np.sort(relief[::2, ::2], axis=None)
    least = max(3 * few[few.size // 5], 0.25 * few[int(0.97 * few.size)])
    mask = cv2.morphologyEx((relief > least).view(np.uint8), cv2.MORPH_CLOSE, disc(RIM * diameter))
    return filled(np.asarray(mask, np.uint8))


def _near_and_far(
    planes: Sequence[Plane], distances: Sequence[NDArray[Any]], inner: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values from `inner` to the collar's outer edge, and those in the farthest tenth."""
    pairs = list(zip(planes, distances, strict=True))
    near = [plane[(away > inner) & (away <= COLLAR[1])] for plane, away in pairs]
    far = [plane[away >= np.quantile(away[::4, ::4], 0.9)] for plane, away in pairs]
    return np.concatenate(near), np.concatenate(far)


def _other_body(
    planes: Sequence[NDArray[Any]],
    found: Sequence[Nuclei],
    distances: Sequence[NDArray[Any]],
    diameter: float,
) -> Body | None:
    """A channel shows bodies if it is livelier on and around the nuclei than far from them."""
    if (shadow := _shadow(planes, distances, diameter)) > LEAST_SHADOW:
        return {"kind": "brightfield", "shadow": shadow}
    lights = [body_light(p, diameter) / one.light for p, one in zip(planes, found, strict=True)]
    (near, far), (collar, _) = (_near_and_far(lights, distances, at) for at in (-1, COLLAR[0]))
    if collar.size == 0 or np.median(near) <= 1.5 * max(0, np.median(far)):
        return {"kind": "sheet"} if _is_sheet(planes, distances, diameter) else None
    return {"kind": "lit", "edge": OTHER_EDGE * float(np.quantile(collar, 0.6))}


def _is_sheet(
    planes: Sequence[NDArray[Any]], distances: Sequence[NDArray[Any]], diameter: float
) -> bool:
    """A confluent layer leaves no ground to compare with, but its cells differ in their light."""
    return all(
        min(plane.shape) >= GROUND_SPAN * diameter
        and np.quantile(away[::4, ::4], 0.9) < CONFLUENT
        and body_light(plane, diameter).std() > NOISE_MARGIN * pixel_noise(plane)
        for plane, away in zip(planes, distances, strict=True)
    )


def _shadow(
    planes: Sequence[NDArray[Any]], distances: Sequence[NDArray[Any]], diameter: float
) -> float:
    """How far cells fall below the empty ground, over its own scatter; 0 for fluorescence."""
    near, far = _near_and_far([_relief(plane, diameter) for plane in planes], distances, -1)
    darkest, middle = np.quantile(far, [0.05, 0.5])
    low, high = np.quantile(near, [0.05, 0.95])
    # Beside a bright marker the relief is negative too, but nothing is darker than the ground.
    on, off = _near_and_far([despeckled(plane) for plane in planes], distances, -1)
    depth = float(min(middle - low, np.median(off) - np.quantile(on, 0.05)))
    if depth <= 0.2 * max(high - middle, 0):
        return 0.0
    return depth / max(float(middle - darkest), depth / 1000)


def _own_body(
    planes: Sequence[NDArray[Any]],
    found: Sequence[Nuclei],
    distances: Sequence[NDArray[Any]],
    diameter: float,
) -> Body | None:
    """A body is a terrace with an edge of its own, whereas glow thins out steadily.

    So more pixels lie near a body's level than near half of it.
    """
    lights = [body_light(p, diameter) / one.light for p, one in zip(planes, found, strict=True)]
    collar, _ = _near_and_far(lights, distances, COLLAR[0])
    pairs = zip(lights, distances, strict=True)
    around = np.sort(np.concatenate([light[(away > 0) & (away < 1.5)] for light, away in pairs]))
    dark, edge, terrace = (
        np.diff(np.searchsorted(around, np.outer([at - 0.15, at + 0.15], OWN_LEVELS)), axis=0)[0]
        for at in (0.1, 0.5, 1.0)
    )
    clarity = np.minimum(dark, terrace) / (edge + 0.02 * collar.size + 1)
    level = float(OWN_LEVELS[np.argmax(terrace * (clarity > 1))])
    if clarity.max() <= 1 or np.median(collar) < OWN_EDGE * level:
        return None
    return {"kind": "lit", "edge": OWN_EDGE * level}
