"""A quick look at one image: which way round it is, and roughly how large its objects are."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.planes import Plane, despeckled, spread

GLANCE = 256  # pixels to a side that are enough to tell the polarity
WINDOW = 1024  # and to tell the size
CLEAR_RATIO = 1.5  # between the two tails of the histogram
LIT_PHOTOGRAPH = 70  # most values of an 8-bit colour picture taken against a lamp exceed this
SHADING_TERMS, SHADED = 5, 0.6  # the second is the share of the spread that cells then make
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
    lit = colour and _is_lit(pixels)
    planes = pixels[1:2] if lit else pixels
    size, *larger = min(filter(None, map(object_sizes, planes)), default=[0.0])
    ground = ground_of(pixels, colour, False) if size or lit else None
    return {
        "frame": sorted(pixels.shape[1:]),
        "size": size or None,
        "larger": min(larger, default=None),
        "ground": ground,
    }


def ground_of(pixels: NDArray[Any], colour: bool, one_cell: bool) -> str | None:
    """One fluorescent channel is enough: others may be brightfield."""
    if colour and _is_lit(pixels):
        return "bright"
    step = max(1, min(pixels.shape[1:]) // GLANCE)
    glances = [despeckled(plane[::step, ::step]) for plane in pixels]
    ratio = max(_tail_ratio(glance if one_cell else _evenly_lit(glance)) for glance in glances)
    return "dark" if ratio > CLEAR_RATIO else "bright" if ratio < 1 / CLEAR_RATIO else None


def _evenly_lit(plane: Plane) -> Plane:
    """Take out a polynomial surface, if that and not the cells makes most of the variation."""
    rows, columns = (
        np.linalg.qr(np.vander(np.linspace(-1, 1, side, dtype=np.float32), SHADING_TERMS))[0]
        for side in plane.shape
    )
    rest = plane - rows @ (rows.T @ plane @ columns) @ columns.T
    return rest if cv2.meanStdDev(rest)[1] < SHADED * cv2.meanStdDev(plane)[1] else plane


def _tail_ratio(plane: Plane) -> float:
    """The histogram's bright tail over its dark one.

    The ground ends a histogram abruptly, however little of it shows, and cells draw it out.
    """
    values = np.sort(plane, axis=None)
    low, high = values[int(0.15 * values.size)], values[int(0.85 * values.size)]
    slack = 0.02 * float(values[-1] - values[0]) or 1.0
    return (float(values[-1] - high) + slack) / (float(low - values[0]) + slack)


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


def _is_lit(pixels: NDArray[Any]) -> bool:
    step = max(1, min(pixels.shape[1:]) // 16)
    few = pixels[:, ::step, ::step]
    return bool(pixels.dtype == np.uint8 and 2 * np.count_nonzero(few > LIT_PHOTOGRAPH) > few.size)


def busiest_windows(pixels: NDArray[Any], side: int, count: int) -> list[NDArray[Any]]:
    """Views of the tiles of a plane, or of an image, in which the brightness varies most."""
    rows, columns = (
        np.linspace(0, max(0, length - side), -(-length // side)).astype(int)
        for length in pixels.shape[-2:]
    )
    tiles = [pixels[..., y : y + side, x : x + side] for y in rows for x in columns]
    return tiles if len(tiles) <= count else sorted(tiles, key=_variation, reverse=True)[:count]


def _variation(tile: NDArray[Any]) -> float:
    planes = [tile] if tile.ndim == 2 else tile
    return sum(float(cv2.meanStdDev(despeckled(plane[::4, ::4]))[1][0, 0]) for plane in planes)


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
