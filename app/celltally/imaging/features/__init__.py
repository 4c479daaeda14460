"""Measure every cell of a field. Each view of the features has a module of its own."""

from celltally.imaging.features.measurements import Measurements, measure

__all__ = ["Measurements", "measure"]
