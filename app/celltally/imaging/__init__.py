"""Outlines, measurements and pictures, from arrays to arrays."""
