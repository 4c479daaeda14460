import json

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from celltally.imaging.segmentation import recipes, stained, tiles
from celltally.imaging.segmentation.choices import Choices
from tests.trials import smears
from tests.trials.smear_simulation import (
    SHAPES,
    Look,
    Slide,
    cytology,
    section,
    smear,
    through_eyepiece,
)
from tests.trials.smears import iou, outline_all, rescaled

MIDDLE = np.array([60.0, 60.0])


def recipe_of(pixels, one_cell=False):
    recipe = stained.calibrate([pixels], len(pixels) == 3, one_cell, Choices(), [])
    return json.loads(json.dumps(recipe, allow_nan=False))


def outline(pixels, one_cell=False, **choices):
    return stained.segment(pixels, recipe_of(pixels, one_cell), Choices(**choices))


def count(labels):
    return np.count_nonzero(np.unique(labels))


def crop_with_neighbours(distance):
    slide = Slide(Look(), 0, (120, 120))
    for angle in (0.3, 1.9, 3.3, 4.9):
        slide.red_cell(MIDDLE + distance * np.array([np.cos(angle), np.sin(angle)]), "disc")
    return slide


def sparse_smear():
    slide = Slide(Look(), 0, (240, 320))
    for x in range(30, 320, 50):
        slide.red_cell(np.array([x, 30.0]), "disc")
        slide.red_cell(np.array([x, 210.0]), "disc")
    return slide


@pytest.mark.parametrize(
    "look",
    [
        Look(cover=0.05),
        Look(cover=0.65, closest=0.7),
        Look(cover=0.5, stain=0.1, quality=60),
        Look(cover=0.5, noise=10, shading=0.5),
        Look(cover=0.5, diameter=100),
    ],
)
def test_smears_are_counted(look):
    assert smears.f1_by_centre([smear(look, 3)], 0.4 * look.diameter) >= 0.9


@pytest.mark.parametrize("shape", SHAPES)
def test_odd_shapes_keep_their_outline(shape):
    slide = sparse_smear()
    truth = slide.red_cell(np.array([160.0, 120.0]), shape)
    cells = outline(slide.photograph()).cells
    assert count(cells[truth]) == 1
    assert iou(cells == cells[truth].max(), truth) > 0.85


def test_a_gap_that_cells_enclose_is_no_cell():
    slide = sparse_smear()
    for corner in ((-17, -17), (-17, 17), (17, -17), (17, 17)):
        slide.red_cell(np.array([160.0, 120.0]) + corner, "disc")
    cells = outline(slide.photograph()).cells
    assert count(cells) == len(slide.centres)
    assert cells[120, 160] == 0


def test_a_white_cell_is_one_cell_with_all_its_lobes_and_a_platelet_is_none():
    slide = sparse_smear()
    cell, nucleus = slide.nucleated_cell(np.array([160.0, 120.0]), 1.8, 3)
    platelet = slide.blob(np.array([60.0, 120.0]), 6, 2)
    found = outline(slide.photograph())
    assert iou(found.cells == found.cells[120, 160], cell) > 0.9
    assert iou(found.nuclei, nucleus) > 0.8
    assert not found.cells[platelet].any()


def test_splitting_and_sensitivity_move_the_count():
    pixels = smear(Look(cover=0.6, closest=0.6), 0).photograph()
    assert count(outline(pixels, splitting=-1).cells) < count(outline(pixels, splitting=1).cells)
    slide = sparse_smear()
    faint = slide.blob(np.array([160.0, 120.0]), 18, 0.18)
    assert not outline(slide.photograph()).cells[faint].any()
    assert outline(slide.photograph(), sensitivity=1).cells[faint].mean() > 0


def test_tiles_give_the_cells_of_the_whole_field(monkeypatch):
    pixels = np.tile(smear(Look(), 1).photograph(), (1, 2, 2))
    whole = outline(pixels)
    monkeypatch.setattr(tiles, "SIDE", 600)
    tiled = outline(pixels)
    assert count(tiled.cells) == pytest.approx(count(whole.cells), rel=0.02)
    assert count(tiled.nuclei) == count(whole.nuclei) > 0


@pytest.mark.parametrize(("make", "reach"), [(cytology, 29), (section, 7)])
def test_nuclei_are_grown_into_bodies(make, reach):
    slide = make(Look(cover=0.5), 0)
    found = outline(slide.photograph())
    assert count(found.nuclei) == count(found.cells)
    assert np.count_nonzero(found.cells) > 1.5 * np.count_nonzero(found.nuclei)
    assert smears.f1_by_centre([slide], reach) > 0.85


def test_given_masks_get_their_other_half_under_their_own_numbers():
    slide = sparse_smear()
    cell, nucleus = slide.nucleated_cell(np.array([160.0, 120.0]), 2, 1)
    red = slide.red_cell(np.array([50.0, 120.0]), "disc")
    pixels = slide.photograph()
    nuclei = stained.find_nuclei(pixels, recipe_of(pixels), (700 * cell + 3 * red).astype(np.int32))
    assert np.unique(nuclei).tolist() == [0, 700]
    assert iou(nuclei, nucleus) > 0.85
    assert iou(stained.grow_cells(pixels, recipe_of(pixels), nuclei) == 700, cell) > 0.9


@pytest.mark.parametrize("scale", [28 / 120, 0.5, 1, 3])
def test_a_crop_gives_its_white_cell_without_the_red_cells_that_touch_it(scale):
    slide = crop_with_neighbours(46)
    cell, nucleus = slide.nucleated_cell(MIDDLE, 1.7, 3)
    found = outline(rescaled(scale)(slide.photograph()), one_cell=True)
    truths = rescaled(scale)(np.array([cell, nucleus], np.float32)) > 0.5
    assert iou(found.cells, truths[0]) > 0.8
    assert iou(found.nuclei, truths[1]) > 0.7


def test_a_crop_gives_its_platelet():
    slide = crop_with_neighbours(40)
    platelet = slide.blob(MIDDLE, 7, 1.5)
    assert iou(outline(slide.photograph(), one_cell=True).cells, platelet) > 0.6


@pytest.mark.parametrize("distance", [34, 50, 200])
def test_a_crop_gives_its_red_cell_and_no_nucleus(distance):
    slide = crop_with_neighbours(distance)
    cell = slide.red_cell(MIDDLE, "disc")
    found = outline(slide.photograph(), one_cell=True)
    assert iou(found.cells, cell) > 0.8
    assert not found.nuclei.any()


def test_a_cell_cut_out_on_black_is_stained_and_whole():
    slide = Slide(Look(), 0, (120, 120))
    cell, nucleus = slide.nucleated_cell(MIDDLE, 2.2, 1)
    pixels = slide.photograph() * cell
    assert recipes.calibrate([pixels], True, True, Choices(), [])["method"] == "stained"
    [found] = outline_all([pixels], one_cell=True)
    assert iou(found.cells, cell) > 0.97
    assert iou(found.nuclei, nucleus) > 0.8


def test_a_glowing_cell_is_not_taken_for_a_cut_out():
    pixels = np.zeros((3, 40, 40), np.uint8)
    cv2.circle(pixels[2], (20, 20), 9, 200, cv2.FILLED)
    assert recipes.calibrate([pixels], True, True, Choices(), [])["method"] == "fluorescent"


@pytest.mark.parametrize("look", [Look(), Look(noise=10, shading=0.5), Look(noise=1, quality=50)])
def test_an_empty_field_has_no_cells(look):
    pixels = Slide(look, 0).photograph()
    assert not outline(pixels).cells.any()
    for full in (smear, cytology):
        recipe = recipe_of(full(Look(), 0).photograph())
        assert not stained.segment(pixels, recipe, Choices()).cells.any()


@pytest.mark.parametrize("one_cell", [False, True])
@pytest.mark.parametrize("value", [0, 255])
@pytest.mark.parametrize("shape", [(3, 1, 1), (1, 2, 300), (3, 64, 64)])
def test_a_flat_image_has_no_cells(shape, value, one_cell):
    assert not outline(np.full(shape, value, np.uint8), one_cell).cells.any()


@given(
    arrays(
        st.sampled_from([np.uint8, np.uint16, np.int16, np.float32]),
        st.tuples(st.sampled_from([1, 3]), st.integers(1, 30), st.integers(1, 30)),
    ),
    st.booleans(),
)
@example(np.float32([[[0, 4.2239414e13, *[0] * 8], [0] * 10]]), False)
def test_any_image_gives_nuclei_that_lie_in_their_cells(pixels, one_cell):
    pixels.flags.writeable = False
    found = outline(pixels, one_cell)
    assert found.cells.shape == pixels.shape[1:]
    assert found.cells.dtype == found.nuclei.dtype == np.int32
    assert ((found.nuclei == 0) | (found.nuclei == found.cells)).all()


@pytest.mark.parametrize("spoiler", smears.SPOILERS)
def test_real_red_cells_are_found(real_data, spoiler):
    found, _ = smears.red_cells(real_data / "data/red-cells", smears.SPOILERS[spoiler], every=15)
    assert found.mean() > 0.94


def test_real_crops_are_outlined(real_data):
    assert smears.granulocytes(real_data / "data/granulocytes", every=25)[0].mean() > 0.95
    assert (smears.pap_smear(real_data / "data/pap-smear", every=10)[0].mean(axis=0) > 0.75).all()


@pytest.mark.parametrize("channels", [slice(3), slice(1, 2)])
def test_an_eyepieces_frame_holds_no_cells_and_hides_no_others(channels):
    slide = smear(Look(), 0)
    pixels = through_eyepiece(slide.photograph())[channels]
    cells, (x, y) = outline_all([pixels])[0].cells, np.array(slide.centres).T.astype(int)
    away = np.hypot(x - 320, y - 240)
    assert np.mean(cells[y, x][away < 215] > 0) > 0.95
    assert np.sum(away < 215) * 0.95 < count(cells) <= np.sum(away < 250)
    assert not cells[pixels.max(axis=0) < 20].any()


def test_brown_tissue_is_not_taken_for_a_few_huge_cells():
    pixels = np.moveaxis(skimage.data.immunohistochemistry(), 2, 0)
    assert 10 < recipe_of(pixels)["diameter"] < 30
    assert count(outline(pixels).nuclei) > 200
