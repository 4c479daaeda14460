"""Files that labs bring and take away."""
