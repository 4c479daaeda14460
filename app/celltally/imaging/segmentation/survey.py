"""A quick look at one image: which way round it is, and roughly how large its objects are."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.aperture import aperture_of
from celltally.imaging.segmentation.planes import Plane, busiest_windows, despeckled, spread
from celltally.imaging.segmentation.polarity import ground_of

WINDOW = 1024  # pixels to a side that are enough to tell the size
NOISE_MARGIN = 6.0
DIAMETER_IN_STEPS = 2.5  # of the level of the pyramid at which discs stand out most


def survey(pixels: NDArray[Any], colour: bool, one_cell: bool) -> dict[str, Any]:
    """`ground` is "dark", "bright" or None; `size` is in pixels, or None for an empty field.

    If objects lie within larger ones, either may be the nuclei, and `larger` is the other size.
    """
    if one_cell:
        return {
            "frame": None,
            "size": None,
            "larger": None,
            "ground": ground_of(pixels, colour, True),
        }
    frame = sorted(pixels.shape[1:])
    pixels, ground = _in_view(pixels, colour)
    planes = pixels[1:2] if colour and ground == "bright" else pixels
    size, *larger = min(filter(None, map(object_sizes, planes)), default=[0.0])
    return {
        "frame": frame,
        "size": size or None,
        "larger": min(larger, default=None),
        "ground": ground if size else None,
    }


def _in_view(pixels: NDArray[Any], colour: bool) -> tuple[NDArray[Any], str | None]:
    """What an eyepiece leaves of a field, and its ground. A lit disc may also be one nucleus."""
    if (aperture := aperture_of(pixels)) and (inside := aperture.inside(pixels)).size:
        many = any(0 < 4 * size < min(inside.shape[1:]) for size in object_sizes(inside[0]))
        if many and ground_of(inside, colour, False) == "bright":
            return inside, "bright"
    return pixels, ground_of(pixels, colour, False)


def object_sizes(plane: NDArray[Any]) -> list[float]:
    """Diameters at which a Laplacian pyramid's energy peaks: the likeliest, then larger ones."""
    energies = _energies(despeckled(busiest_windows(plane, WINDOW, 1)[0]))
    inner = np.arange(1, len(energies) - 1)
    peaks = inner[(energies[1:-1] > energies[:-2]) & (energies[1:-1] >= energies[2:])]
    if peaks.size == 0:
        return []
    # Colonies and tissues make a second peak, so the finer one gets the benefit of the doubt.
    likeliest = np.argmax(energies[peaks] / 2.0**peaks)
    strong = energies[peaks] >= 0.5 * energies[peaks[likeliest]]
    return [_diameter(energies, level) for level in peaks[likeliest:][strong[likeliest:]]]


def _diameter(energies: NDArray[np.float64], level: int) -> float:
    before, peak, after = np.log(energies[level - 1 : level + 2] + 0.05 * energies[level])
    shift = 0.5 * (before - after) / (before - 2 * peak + after)
    return round(float(DIAMETER_IN_STEPS * 2 ** (level + shift)), 1)


def _energies(plane: Plane) -> NDArray[np.float64]:
    """Of each level, from the unreduced one, which is mostly noise and is given none.

    By area, a level would weigh 4 times the one before. Less keeps a tissue from hiding its cells.
    """
    energies, noise = [0.0], np.inf
    rounding = 1e-5 * float(np.abs(plane[::8, ::8]).max())
    while min(plane.shape) >= 8:
        plane = np.asarray(cv2.pyrDown(plane), np.float32)
        band = np.abs(cv2.Laplacian(plane, cv2.CV_32F, ksize=3)[1:-1, 1:-1])
        noise = min(0.7 * noise, spread(band))
        excess = cv2.threshold(band - (NOISE_MARGIN * noise + rounding), 0, 0, cv2.THRESH_TOZERO)[1]
        energies.append(cv2.norm(excess, cv2.NORM_L2SQR) * 2.0 ** (1.4 * len(energies)))
    return np.array(energies)
