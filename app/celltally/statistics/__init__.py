"""Estimates from counts."""
