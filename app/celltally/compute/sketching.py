"""Sketch cells from their stored features, for finding those that look alike."""

import numpy as np

from celltally.learning.variety import FITTED_CELLS
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.sketches import Sketcher, save_sketches


def fit_sketcher(folder: DataFolder, catalogue: Catalogue, seed: int) -> str:
    count = catalogue.cell_count
    sample = np.random.default_rng(seed).choice(count, min(count, FITTED_CELLS), replace=False)
    return Sketcher.fit(folder, catalogue, sample).save(folder)


def sketch(folder: DataFolder, sketcher_key: str, part: Catalogue) -> str:
    sketcher = Sketcher.load(folder, sketcher_key)
    return save_sketches(folder, part, sketcher.sketch(folder, part, np.arange(part.cell_count)))
