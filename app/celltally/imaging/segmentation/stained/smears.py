"""Fields of cells that are stained all through, such as red cells."""

import numpy as np

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.basins import COUNT, LIGHT
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.stained.clumps import kept, pieces
from celltally.imaging.segmentation.stained.density import Array, Labels, main_plane
from celltally.imaging.segmentation.stained.illumination import Stain, stain_of
from celltally.imaging.segmentation.stained.overlaps import cut_overlaps
from celltally.imaging.segmentation.stained.silhouettes import silhouettes
from celltally.imaging.segmentation.stained.white_cells import Smear, are_dirt, join_white_cells

SPAN = 4.0  # diameters within which the ground shows
SPECK = 0.13  # share of the typical area below which nothing is a cell
PLATELET = 0.3  # and below which only a fragment, no darker than its kind, is one


def areas(planes: Array, diameter: float) -> Array:
    """Of all pieces, if cells were about this wide."""
    stain = stain_of(main_plane(planes), diameter, SPAN * diameter)
    return objects(stain, stain.level(), diameter, Choices())[1][:, COUNT]


def objects(stain: Stain, level: float, diameter: float, choices: Choices) -> tuple[Labels, Array]:
    """Numbered pieces of every size, and their table."""
    mask = silhouettes(stain, level, diameter, choices.sensitivity)
    return pieces(mask, stain.dense, diameter, choices.splitting)


def segment(planes: Array, diameter: float, choices: Choices) -> Outlines:
    """Only white cells have a nucleus."""
    stain = stain_of(main_plane(planes), diameter, SPAN * diameter)
    smear = Smear(planes, stain.dense, stain.level(), diameter)
    cells, table = objects(stain, smear.level, diameter, choices)
    shares = table[:, COUNT] / (np.pi * diameter**2 / 4)
    pale = table[:, LIGHT] < 1.3 * smear.level * table[:, COUNT]
    cells, table = kept(
        cells, table, (shares > np.where(pale, SPECK, PLATELET)) & ~are_dirt(smear, table)
    )
    nuclei = join_white_cells(smear, cells)
    table[nuclei[nuclei > 0]] = 0
    cut_overlaps(cells, table, diameter, choices.splitting)
    return Outlines(cells, nuclei)
