"""Finding cells, with settings that are worked out from the images."""
