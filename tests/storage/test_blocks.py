import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import cut_patches
from celltally.storage.blocks import ImageCells, save_block
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder

masks = arrays(np.int32, (7, 9), elements=st.sampled_from([0, 0, 1, 2, 5, 70_000]))


def image_cells(outlines, features=None):
    found = measure(np.ones((1, *outlines.cells.shape), np.uint8), outlines)
    patches = cut_patches(outlines, found.numbers, found.boxes)
    values = found.values if features is None else np.array(features, np.float32)
    return ImageCells(patches, found.centres, found.on_border, values)


@given(st.lists(st.tuples(masks, arrays(bool, (7, 9))), min_size=1, max_size=3))
def test_outlines_come_back_from_a_block_unchanged(tmp_path_factory, images):
    folder = DataFolder(tmp_path_factory.mktemp("data"))
    folder.create()
    outlines = [Outlines(cells, cells * inner) for cells, inner in images]
    found = [image_cells(one) for one in outlines]
    block, first_row = save_block(folder, ["a"], found), 0
    for one, cells in zip(outlines, found, strict=True):
        painted = block.patches(folder, first_row, len(cells.centres)).paint(7, 9)
        assert (painted.cells == one.cells).all()
        assert (painted.nuclei == one.nuclei).all()
        first_row += len(cells.centres)


def test_features_are_matched_by_name_across_blocks(tmp_path):
    folder = DataFolder(tmp_path)
    folder.create()
    two_cells = Outlines(*[np.array([[1, 2]], np.int32)] * 2)
    stored = {
        1: save_block(folder, ["b"], [image_cells(two_cells, [[1], [2]])]),
        2: save_block(folder, ["a", "b"], [image_cells(two_cells, [[3, 4], [5, 6]])]),
    }
    # The middle image has no cells.
    catalogue = Catalogue(*np.array([[4, 5, 9], [1, 1, 2], [0, 2, 0], [2, 0, 2]]), stored)
    values = catalogue.features(folder, np.array([3, 1, 2]), catalogue.columns(folder))
    np.testing.assert_array_equal(values, [[5, 6], [np.nan, 2], [3, 4]])


def test_each_image_of_a_block_has_its_own_lighting(tmp_path):
    folder, names = DataFolder(tmp_path), ["intensity.cell.c1.mean", "intensity.cell.c1.net_mean"]
    folder.create()
    three = Outlines(*[np.array([[1, 2, 3]], np.int32)] * 2)
    first, second = (image_cells(three, [[10, 1], [20, middle], [30, 9]]) for middle in (4, 7))
    stored = {1: save_block(folder, names, [first, second])}
    catalogue = Catalogue(*np.array([[1, 2], [1, 1], [0, 3], [3, 3]]), stored)
    values = catalogue.features(folder, np.array([0, 5]), catalogue.learning_columns(folder, False))
    np.testing.assert_array_equal(values, [[10, 1, 9, 4, np.nan], [30, 9, 21, 7, np.nan]])
