"""Label images from other programs, made into outlines."""

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.outlines import Outlines

Labels = NDArray[np.int32]


def as_objects(mask: Labels) -> Labels:
    """A mask with one value only marks foreground, so each of its patches is an object."""
    if np.any((mask > 0) & (mask != mask.max())):
        return mask
    count, patches = cv2.connectedComponents((mask > 0).view(np.uint8), ltype=cv2.CV_32S)
    return np.asarray(patches, np.int32) if count > 2 else mask


def pair(cells: Labels, nuclei: Labels) -> Outlines:
    """Each nucleus goes to the cell that holds most of it, whatever their numbers are."""
    both = (cells > 0) & (nuclei > 0)
    owners, pieces = cells[both].astype(np.int64), nuclei[both].astype(np.int64)
    pairs, inverse, shared = np.unique(
        pieces << 32 | owners, return_inverse=True, return_counts=True
    )
    order = np.lexsort((-shared, pairs >> 32))
    best = order[np.unique(pairs[order] >> 32, return_index=True)[1]]
    paired = np.zeros_like(cells)
    paired[both] = np.where(np.isin(inverse, best), owners, 0)
    return Outlines(cells, paired)
