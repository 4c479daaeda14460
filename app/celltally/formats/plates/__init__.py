"""Plate maps, and the treatments and doses that they name."""
