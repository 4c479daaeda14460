"""The radial view: where in a compartment the signal lies, whatever its strength."""

import numpy as np

from celltally.imaging.features.geometry import RINGS, Geometry
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.regions import Columns, ratio

RING_NAMES = ("rim", "outer", "inner", "core")


def radial_features(geometry: Geometry, scores: Array) -> Columns:
    """Rings follow the outline, so they suit a sickle or a lobed nucleus as well as a disc."""
    plain, weighted = geometry.moments[:4, :, None], geometry.ring_moments(scores)[:3]
    means = ratio(weighted[0].real, plain[0].real)
    # Without each ring's mean, what is left is how the signal varies around the ring.
    one_sided, two_sided = np.abs(_halves(weighted[1:] - means * plain[1:3]))
    areas, spreads = _halves(plain[::3].real)
    one_sided, two_sided = ratio(one_sided, np.sqrt(areas * spreads)), ratio(two_sided, spreads + 1)
    return {
        **dict(zip(RING_NAMES, means, strict=True)),
        "outer_one_sided": one_sided[0],
        "inner_one_sided": one_sided[1],
        "outer_two_sided": two_sided[0],
        "inner_two_sided": two_sided[1],
    }


def _halves(sums: Array) -> Array:
    return sums[:, 0:RINGS:2] + sums[:, 1:RINGS:2]
