"""Read image files: `pictures.py` is the way in, and `readers.py` chooses a format's module."""
