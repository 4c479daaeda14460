"""Classifiers and the choice of cells to label."""
