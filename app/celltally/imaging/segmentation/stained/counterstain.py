"""Sections whose main stain, brown or pink, is darker than their blue nuclei."""

import numpy as np

from celltally.imaging.segmentation.polarity import bulge
from celltally.imaging.segmentation.stained.density import TINY, Array, main_plane

CANCEL = 0.4  # DAB and eosin absorb at most about this much red for each unit of blue
OPAQUE = 0.1  # share of the light below which a colour cannot be told
SHAPELESS = 0.18  # bulge; the most crowded smears have more


def haematoxylin(planes: Array) -> Array:
    """(1, H, W): the light that would pass if only the counterstain absorbed any."""
    red, _, blue = np.maximum(planes, max(TINY, OPAQUE * float(planes.max())), dtype=np.float32)
    return np.asarray(red / blue**CANCEL)[None]


def shows_the_cells(planes: Array) -> bool:
    """Whether the main stain has no round objects, and the counterstain has."""
    if len(planes) < 3 or -bulge(main_plane(planes)) > SHAPELESS:
        return False
    return -bulge(haematoxylin(planes)[0]) > SHAPELESS
