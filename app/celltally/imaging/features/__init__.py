"""Measure every cell of a field. Each view of the features has a module of its own."""

from celltally.imaging.features.measurements import Measurements, feature_names, measure

__all__ = ["Measurements", "feature_names", "measure"]
