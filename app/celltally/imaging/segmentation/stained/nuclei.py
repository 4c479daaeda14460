"""The nucleus is the dark region with the steepest edge."""

import cv2
import numpy as np

from celltally.imaging.segmentation.stained.density import (
    Labels,
    Plane,
    density,
    main_plane,
    otsu,
)


def in_cells(planes: Plane, cells: Labels) -> Labels:
    from scipy.ndimage import find_objects

    plane = main_plane(planes)
    dense = cv2.medianBlur(density(plane, float(plane.max())), 5)
    nuclei = np.zeros_like(cells)
    for number, box in enumerate(find_objects(cells), 1):
        if box:
            inside = cells[box] == number
            nuclei[box][inside & (dense[box] >= otsu(dense[box][inside]))] = number
    return nuclei
