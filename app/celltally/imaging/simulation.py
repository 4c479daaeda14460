"""A simulated plate in the first paper's regime: bright nuclei in dimmer bodies, in three stages.

Cells begin small, round and bright, stretch into spindles, and end large, lobed and grainy.
A made-up compound drives them towards maturity.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

STAGES = ("beginning", "immature", "mature")
DOSES = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)  # µM, in columns 02 to 08
REPLICATE_ROWS = "BCD"
SITES = (1, 2)
HALF_EFFECT_DOSE = 0.5
UNTREATED_MIX = np.array([0.58, 0.29, 0.13])
SATURATED_MIX = np.array([0.12, 0.28, 0.60])

SIDE = 512
REACH = 36  # no cell extends further from its centre
SPACING = 30  # between centres: bodies may touch, nuclei do not
OVERLAP = 0.36  # the spread of a cell's looks about its stage, in stages

# Each trait's typical value in the three stages, and its relative spread from cell to cell.
SHAPE_TRAITS = {
    "radius": ((11.0, 13.5, 17.0), 0.08),
    "stretch": ((1.06, 1.42, 1.14), 0.05),
    "lobes": ((0.045, 0.075, 0.18), 0.2),
    "nucleus_radius": ((5.8, 6.0, 6.4), 0.07),
}
GREY_TRAITS = {
    "body": ((820.0, 700.0, 640.0), 0.10),
    "nucleus": ((2300.0, 2000.0, 1800.0), 0.09),
    "grain": ((0.08, 0.13, 0.22), 0.15),
}

Plane = NDArray[np.float32]
_OFFSETS = np.arange(-REACH, REACH + 1, dtype=np.float32)
_DISTANCE = np.hypot(_OFFSETS, _OFFSETS[:, None])
_DIRECTIONS = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_DIRECTION = np.rint(np.arctan2(_OFFSETS[:, None], _OFFSETS) / _DIRECTIONS[1]).astype(np.intp)
_DIRECTION %= len(_DIRECTIONS)


@dataclass(frozen=True, eq=False)
class SimulatedField:
    well: str
    site: int
    treatment: str
    dose: float  # µM
    replicate: int
    pixels: NDArray[np.uint16]  # (1, H, W)
    centres: NDArray[np.float64]  # (n, 2): x, y
    stages: NDArray[np.intp]  # indices into STAGES


def simulated_plate(seed: int = 0) -> Iterator[SimulatedField]:
    """42 fields of about 50 cells: a control and six doses, three replicates, two sites."""
    rng = np.random.default_rng(seed)
    texture = _texture(rng)
    for replicate, row in enumerate(REPLICATE_ROWS, start=1):
        bias = rng.lognormal(0, 0.15, len(STAGES))
        for (column, dose), site in product(enumerate(DOSES, start=2), SITES):
            centres = _scatter(rng)
            stages = rng.choice(len(STAGES), len(centres), p=_mix(dose, bias))
            pixels = _photograph(_draw_cells(centres, stages, texture, rng), rng)
            well, treatment = f"{row}{column:02}", "Compound A" if dose else "Control"
            yield SimulatedField(well, site, treatment, dose, replicate, pixels, centres, stages)


def _mix(dose: float, bias: NDArray[np.float64]) -> NDArray[np.float64]:
    effect = dose**1.3 / (dose**1.3 + HALF_EFFECT_DOSE**1.3)
    mix: NDArray[np.float64] = bias * (UNTREATED_MIX + effect * (SATURATED_MIX - UNTREATED_MIX))
    return mix / float(mix.sum())


def _scatter(rng: np.random.Generator) -> NDArray[np.float64]:
    """Random whole-pixel centres, none too near another."""
    points = rng.integers(14, SIDE - 14, (rng.integers(80, 100), 2)).astype(np.float64)
    crowded = np.linalg.norm(points[:, None] - points, axis=2) < SPACING
    kept: list[int] = []
    for index in range(len(points)):
        if not crowded[index, kept].any():
            kept.append(index)
    return points[kept[: rng.integers(44, 57)]]


def _texture(rng: np.random.Generator) -> Plane:
    """Smooth noise of unit spread, from which each cell takes its own patch."""
    noise = rng.standard_normal((SIDE, SIDE), np.float32)
    texture = _blur(noise, 1.1) + 1.5 * _blur(noise, 3.0)
    return np.asarray(texture / texture.std(), np.float32)


def _traits(stages: NDArray[np.intp], rng: np.random.Generator) -> list[dict[str, float]]:
    """Each cell's looks. Shape and brightness stray from the stage independently."""
    columns = {}
    for traits in (SHAPE_TRAITS, GREY_TRAITS):
        maturity = rng.normal(stages, OVERLAP)
        for name, (typical, spread) in traits.items():
            values = np.interp(maturity, range(len(STAGES)), typical)
            columns[name] = (values * rng.lognormal(0, spread, len(stages))).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _draw_cells(
    centres: NDArray[np.float64], stages: NDArray[np.intp], texture: Plane, rng: np.random.Generator
) -> Plane:
    size = len(_OFFSETS)
    canvas = np.zeros((SIDE + 2 * REACH, SIDE + 2 * REACH), np.float32)
    for (x, y), traits in zip(centres.astype(int), _traits(stages, rng), strict=True):
        top, left = rng.integers(SIDE - size, size=2)
        cell = _draw_cell(traits, texture[top : top + size, left : left + size], rng)
        window = canvas[y : y + size, x : x + size]
        np.maximum(window, cell, out=window)
    return canvas[REACH:-REACH, REACH:-REACH]


def _draw_cell(traits: dict[str, float], texture: Plane, rng: np.random.Generator) -> NDArray[Any]:
    angles = _DIRECTIONS - rng.uniform(0, np.pi)
    edge = traits["radius"] * _ellipse(angles, traits["stretch"]) * _lobes(traits["lobes"], rng)
    envelope = traits["nucleus_radius"] * _ellipse(angles, traits["stretch"] ** 0.5)
    depth = _depth(edge.clip(envelope + 2, REACH - 1))
    thickness = depth.clip(0, 1) * (0.7 + 0.04 * depth.clip(0, 9))
    body = traits["body"] * thickness * (1 + traits["grain"] * texture)
    nucleus = traits["nucleus"] * _depth(envelope).clip(0, 1) * (1 + 0.11 * texture.T)
    return np.asarray(body + nucleus)


def _ellipse(angles: NDArray[Any], stretch: float) -> NDArray[np.float64]:
    """The radius, in each direction, of an ellipse with the unit circle's area."""
    return np.asarray(1 / np.hypot(np.cos(angles) / stretch, np.sin(angles) * stretch))


def _lobes(amplitude: float, rng: np.random.Generator) -> NDArray[np.float64]:
    waves = np.cos(np.arange(3, 8)[:, None] * _DIRECTIONS + rng.uniform(0, 2 * np.pi, (5, 1)))
    weights = rng.random(5) * (1.0, 1.0, 0.9, 0.5, 0.3)
    return np.asarray(1 + amplitude * weights @ waves / np.linalg.norm(weights))


def _depth(radii: NDArray[np.float64]) -> Plane:
    """How far each pixel of a patch lies inside the outline with these radii."""
    return np.asarray(radii.astype(np.float32).take(_DIRECTION) - _DISTANCE + 0.5, np.float32)


def _photograph(light: Plane, rng: np.random.Generator) -> NDArray[np.uint16]:
    """Add what a microscope adds: blur, haze, vignetting, shot noise and the camera's offset."""
    falloff = 1 - 0.06 * np.linspace(-1, 1, SIDE, dtype=np.float32) ** 2
    haze = cv2.blur(cv2.blur(light, (11, 11)), (11, 11))
    photons = (0.9 * _blur(light, 0.9) + 0.1 * haze + 90) * np.outer(falloff, falloff)
    noise = np.sqrt(2.5 * photons + 60) * rng.standard_normal(light.shape, np.float32)
    return np.asarray((100 + photons + noise).clip(0, 4095), np.uint16)[None]


def _blur(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)
