"""From an imager's folder to fields, by the files' names: `fields.py` is the way in."""
