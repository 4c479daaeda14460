"""The shape view: the paper's five binary features, and finer measures of the outline."""

import numpy as np

from celltally.imaging.features.contour import contour_features
from celltally.imaging.features.depth import PIXEL, landscape_features
from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.regions import Columns, Regions, ratio

# The cytoplasm's outline only repeats those of the cell and the nucleus.
OF_CYTOPLASM = ("area", "thickness", "mean_depth")


def shape_features(geometry: Geometry) -> Columns:
    regions, areas = geometry.regions, geometry.regions.areas
    thickness, diameters = geometry.deepest * (2 / PIXEL) - 1, np.sqrt(4 / np.pi * areas)
    return {
        "area": areas,
        "perimeter": geometry.perimeters,
        "equivalent_diameter": diameters,
        "roundness": 4 * np.pi * areas / geometry.perimeters**2,
        "extent": areas / _box_areas(regions),
        "thickness": thickness,
        "plumpness": thickness / diameters,
        "mean_depth": regions.means(geometry.depths) / PIXEL,
        **_moment_features(geometry),
        **contour_features(geometry),
        **landscape_features(regions, geometry.depths, geometry.deepest),
    }


def _box_areas(regions: Regions) -> Array:
    left, right = (
        end.reduceat(regions.columns, regions.firsts) for end in (np.minimum, np.maximum)
    )
    top, bottom = regions.rows[regions.firsts], regions.rows[regions.starts[1:] - 1]
    return np.asarray((bottom - top + 1) * (right - left + 1))


def _moment_features(geometry: Geometry) -> Columns:
    """The last three are Hu's first invariant, and the square roots of his third and fourth."""
    areas, _, stretch, spread, threefold, lopsided = np.abs(np.add.reduce(geometry.moments, 1))
    return {
        "eccentricity": np.sqrt(ratio(2 * stretch, spread + stretch)),
        "major_axis": np.sqrt(8 * (spread + stretch) / areas),
        "minor_axis": np.sqrt(8 * np.maximum(spread - stretch, 0) / areas),
        "spread": spread / areas**2,
        "triangularity": threefold / areas**2.5,
        "lopsidedness": lopsided / areas**2.5,
    }
