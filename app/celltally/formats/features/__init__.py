"""Tables with a row per cell, which stand in for images: `feature_tables.py` is the way in."""
