"""Bright cells on a dark ground."""

from celltally.imaging.segmentation.fluorescent.method import (
    calibrate,
    find_nuclei,
    grow_cells,
    segment,
)

__all__ = ["calibrate", "find_nuclei", "grow_cells", "segment"]
