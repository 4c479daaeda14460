"""Simulated stained slides whose cells are known: blood smears, cytology and crops."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Densities in red, green and blue, for a green density of 1.
HAEMOGLOBIN, AZURE = np.array([0.45, 1.0, 0.7]), np.array([0.75, 1.0, 0.3])
LAMP = np.array([225.0, 215.0, 205.0])
ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
SHAPES = {"disc": 0.6, "target": 0.08, "sphere": 0.08, "oval": 0.1}
SHAPES |= {"burr": 0.06, "teardrop": 0.05, "sickle": 0.03}


@dataclass(frozen=True)
class Look:
    """How a slide was made and photographed."""

    cover: float = 0.3  # the cells' summed area over the field's
    closest: float = 0.85  # distance between centres, in diameters
    diameter: float = 36
    stain: float = 0.35  # green density of a red cell's rim
    noise: float = 2  # grey levels
    shading: float = 0.15  # share of the light that the darkest corner loses
    quality: int = 90  # of the JPEG


class Slide:
    """Stain is added cell by cell, as densities add where cells overlap."""

    def __init__(self, look: Look, seed: int, shape: tuple[int, int] = (480, 640)) -> None:
        self.look, self.random = look, np.random.default_rng(seed)
        self.stains = np.zeros((*shape, 3), np.float32)
        self.centres: list[NDArray[np.float64]] = []  # (x, y) of every cell

    def red_cell(self, centre: NDArray[np.float64], shape: str) -> NDArray[np.bool_]:
        """Each painter returns the mask of what it painted."""
        radius = self.look.diameter / 2 * self.random.normal(1, 0.07)
        turn = np.exp(1j * self.random.uniform(0, 2 * np.pi))
        mask = self._mask(centre, _outline(shape) * radius * turn)
        depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)[mask] / radius
        pallor = self.random.uniform(0.3, 0.95) * (shape != "sphere")
        dip = np.exp(-(((depth - 0.55) / 0.17) ** 2)) if shape == "target" else _step(depth - 0.55)
        amount = self.look.stain * self.random.normal(1, 0.12) * (1 - pallor * dip)
        self.stains[mask] += amount[:, None] * HAEMOGLOBIN
        self.centres.append(centre)
        return mask

    def nucleated_cell(
        self, centre: NDArray[np.float64], width: float, lobes: int
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """A body `width` red cells wide, and its nucleus."""
        radius = width * self.look.diameter / 2
        cell = self.blob(centre, radius, 0.7)
        turns = self.random.uniform(0, 7) + 2 * np.pi * np.arange(lobes) / lobes
        offsets = np.c_[np.cos(turns), np.sin(turns)] * radius * (0.45 if lobes > 1 else 0.15)
        size = radius * (0.33 if lobes > 1 else 0.4)
        nucleus = np.any([self.blob(centre + offset, size, 2.8) for offset in offsets], axis=0)
        self.centres.append(centre)
        return cell, nucleus

    def blob(self, centre: NDArray[np.float64], radius: float, stain: float) -> NDArray[np.bool_]:
        """A purple disc: a platelet, a nucleus or a body."""
        mask = self._mask(centre, np.exp(1j * ANGLES) * radius)
        self.stains[mask] += self.look.stain * stain * AZURE
        return mask

    def places(self, count: int, apart: float) -> list[NDArray[np.float64]]:
        """Random points, at least `apart` pixels from each other; fewer if there is no room."""
        taken = np.empty((0, 2))
        for point in self.random.uniform(0, self.stains.shape[1::-1], (60 * count, 2)):
            if len(taken) < count and np.hypot(*(taken - point).T).min(initial=np.inf) > apart:
                taken = np.vstack([taken, point])
        return list(taken)

    def photograph(self) -> NDArray[np.uint8]:
        """(3, H, W) pixels, blurred, unevenly lit, noisy and compressed."""
        y, x = np.ogrid[0 : 1 : len(self.stains) * 1j, 0 : 1 : self.stains.shape[1] * 1j]
        lamp = LAMP * (1 - self.look.shading * ((x - 0.3) ** 2 + (y - 0.4) ** 2) / 0.85)[..., None]
        seen = cv2.GaussianBlur(lamp * np.exp(-self.stains), (0, 0), self.look.diameter / 40)
        noisy = self.random.normal(seen, self.look.noise).clip(0, 255).astype(np.uint8)
        saved = cv2.imencode(
            ".jpg", noisy[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.look.quality]
        )
        return np.moveaxis(np.asarray(cv2.imdecode(saved[1], cv2.IMREAD_COLOR_RGB)), 2, 0).copy()

    def _mask(self, centre: NDArray[np.float64], ring: NDArray[np.complex128]) -> NDArray[np.bool_]:
        points = np.rint((np.c_[ring.real, ring.imag] + centre) * 16).astype(np.int32)
        return cv2.fillPoly(np.zeros(self.stains.shape[:2], np.uint8), [points], 1, shift=4) > 0


def smear(look: Look, seed: int) -> Slide:
    """Red cells of all shapes, a dozen platelets and one white cell."""
    slide = Slide(look, seed)
    count = round(look.cover * slide.stains[..., 0].size / (np.pi * look.diameter**2 / 4))
    white, *reds = slide.places(count, look.closest * look.diameter)
    slide.nucleated_cell(white, 1.7, 3)
    for centre in reds:
        if np.hypot(*(centre - white)) > 1.3 * look.diameter:
            slide.red_cell(centre, slide.random.choice(list(SHAPES), p=list(SHAPES.values())))
    for centre in slide.places(12, look.diameter):
        slide.blob(centre, look.diameter * slide.random.uniform(0.08, 0.17), 1.8)
    return slide


def cytology(look: Look, seed: int) -> Slide:
    """Touching cells, two red cells wide, each with one round nucleus."""
    slide = Slide(look, seed)
    count = round(look.cover * slide.stains[..., 0].size / (np.pi * look.diameter**2))
    for centre in slide.places(count, 2 * look.closest * look.diameter):
        slide.nucleated_cell(centre, slide.random.normal(2, 0.15), 1)
    return slide


def through_eyepiece(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """All but a disc as high as the frame is black."""
    height, width = pixels.shape[1:]
    y, x = np.ogrid[:height, :width]
    stop = (np.hypot(y - height / 2, x - width / 2) - height / 2) / 5
    return np.asarray(pixels * (0.5 - stop).clip(0.02, 1), np.uint8)


def _outline(shape: str) -> NDArray[np.complex128]:
    """Points in the complex plane, in radii of a normal cell."""
    x, y = np.cos(ANGLES), np.sin(ANGLES)
    outlines = {
        "sphere": 0.85 * (x + 1j * y),
        "oval": 1.35 * x + 0.68j * y,
        "burr": (0.92 + 0.08 * np.cos(12 * ANGLES)) * (x + 1j * y),
        "teardrop": 1.35 * x + 0.25 + 1j * y * np.sin(ANGLES / 2),
        "sickle": 1.55 * x + 1j * (0.4 * y * np.abs(y) + 0.6 * x**2 - 0.15),
    }
    return np.asarray(outlines.get(shape, x + 1j * y))


def _step(values: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(1 / (1 + np.exp(-values / 0.07)))


def section(look: Look, seed: int) -> Slide:
    """Tissue: nuclei in a pink, fibrous ground that is nowhere clear but in a few clefts."""
    slide = Slide(look, seed)
    fibres: NDArray[Any] = slide.random.normal(size=slide.stains.shape[:2])
    fibres = cv2.GaussianBlur(fibres, (0, 0), look.diameter / 4, sigmaY=look.diameter / 12)
    eosin = (1 + 0.35 * fibres / fibres.std()).clip(0)
    slide.stains += look.stain * eosin[..., None] * np.array([0.2, 1.0, 0.5])
    count = round(0.4 * look.cover * fibres.size / (np.pi * look.diameter**2 / 16))
    slide.centres = slide.places(count, look.closest * look.diameter / 2)
    for centre in slide.centres:
        slide.blob(
            centre, look.diameter / 4 * slide.random.normal(1, 0.1), slide.random.normal(2.2, 0.3)
        )
    return slide
