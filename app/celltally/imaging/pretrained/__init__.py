"""The pretrained view: what an ImageNet network makes of each cell's picture."""
