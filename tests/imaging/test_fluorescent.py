import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import label

from celltally.errors import InputError
from celltally.imaging.segmentation import tiles
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.recipes import calibrate, find_nuclei, grow_cells, segment
from celltally.imaging.segmentation.survey import survey
from celltally.imaging.simulation import simulated_plate
from tests.trials.nuclei import DEFAULTS, matches, outline_all, recipes_for

GRID = [(x, y) for x in range(40, 300, 55) for y in range(40, 300, 55)]


def discs(centres, radius=10, light=1000, side=320):
    plane = np.zeros((side, side), np.float32)
    for centre in centres:
        cv2.circle(plane, centre, radius, light, -1)
    return plane


def photograph(*planes, seed=0, noise=20):
    light = np.stack([cv2.GaussianBlur(plane, (0, 0), 1) for plane in planes])
    return np.random.default_rng(seed).normal(light + 300, noise).clip(0).astype(np.uint16)


def outline(pixels, choices=DEFAULTS):
    return outline_all([pixels], choices)[0]


def count(outlines):
    return np.count_nonzero(np.unique(outlines.cells))


def area_at(labels, x, y):
    return np.count_nonzero(labels == labels[y, x]) if labels[y, x] else 0


@pytest.mark.parametrize("radius", [3, 10, 24])
@pytest.mark.parametrize("nuclei", [0, 1, 3])
def test_noise_adds_no_cells_alone_or_among_full_fields(nuclei, radius):
    sparse = photograph(discs(GRID[::7][:nuclei], radius, 300), seed=nuclei)
    assert count(outline(sparse)) == nuclei
    together = outline_all([sparse, photograph(discs(GRID, radius, 300))])
    assert [count(one) for one in together] == [nuclei, len(GRID)]


@pytest.mark.parametrize("noise", [0, 3, 20])
@pytest.mark.parametrize("centres", [[], GRID[:1], GRID])
def test_uneven_light_is_no_cell(centres, noise):
    y, x = np.mgrid[:320, :320].astype(np.float32)
    lamp = 1500 * np.exp(-((x - 120) ** 2 + (y - 190) ** 2) / 200**2)
    assert count(outline(photograph(discs(centres, light=500) + lamp, noise=noise))) == len(centres)


@pytest.mark.parametrize("centres", [[], GRID])
def test_hot_pixels_change_nothing(centres):
    clean = photograph(discs(centres))
    hot = clean.copy()
    hot[0, [0, 12, 68, 200, 319], [0, 100, 68, 12, 150]] = 65535
    assert np.array_equal(outline(hot).cells, outline(clean).cells)


def test_half_the_brightness_gives_the_same_cells():
    pixels = photograph(discs(GRID), discs(GRID, 20, 400)) // 2 * 2
    bright, dim = outline_all([pixels, pixels // 2])
    assert count(bright) == len(GRID)
    assert np.array_equal(bright.cells, dim.cells)


def test_touching_nuclei_are_split_unless_told_otherwise():
    pixels = photograph(discs([*GRID, (57, 40)]))
    assert count(outline(pixels)) == len(GRID) + 1
    assert count(outline(pixels, Choices(splitting=-1))) == len(GRID)


def test_sensitivity_decides_about_faint_nuclei():
    pixels = photograph(discs(GRID[1:]) + discs(GRID[:1], light=180), noise=5)
    counts = [count(outline(pixels, Choices(sensitivity=value))) for value in (-1, 1)]
    assert counts == [len(GRID) - 1, len(GRID)]


def test_a_small_bright_nucleus_is_kept_and_does_not_hide_its_dim_neighbour():
    plane = discs(GRID[1:]) + discs(GRID[:1], light=500) + discs([(58, 40)], 4, 6000)
    cells = outline(photograph(plane)).cells
    assert 40 < area_at(cells, 58, 40) < 130
    assert 280 < area_at(cells, 40, 40) < 400


@pytest.mark.parametrize(("radius", "gain"), [(5, 5), (8, 10), (4, 10)])
def test_flat_nuclei_are_found_among_many_condensed_ones(radius, gain):
    flat, condensed = GRID[::3], [(x + 27, y + at) for x, y in GRID for at in (-10, 18)]
    pixels = photograph(discs(flat, 12, 300) + discs(condensed, radius, 300 * gain), noise=10)
    alone = outline(pixels)
    assert count(alone) == len(flat) + len(condensed)
    assert matches(alone.cells, label(discs(flat, 12) > 0))[0] == len(flat)
    control = photograph(discs(GRID, 12, 300), noise=10)
    recipe = calibrate([control, control, pixels], False, False, DEFAULTS, [])
    assert count(segment(pixels, recipe, DEFAULTS)) == count(alone)


@pytest.mark.parametrize(("centres", "photons"), [([], 0.3), (GRID[::4], 0.02)])
def test_single_photons_on_a_black_ground_are_no_nuclei(centres, photons):
    counted = np.random.default_rng(0).poisson(discs(centres, 26, 1) + photons)
    assert count(outline((20 * counted[None]).astype(np.uint8))) == len(centres)


def test_nuclei_on_the_border_are_kept():
    cells = outline(photograph(discs([*GRID, (0, 150), (319, 319)]))).cells
    assert cells[150, 0] and cells[319, 319]


@pytest.mark.parametrize(("spots", "gain"), [(1, 2), (4, -0.7), (4, 2), (12, 2), (12, 4)])
def test_spots_in_nuclei_are_neither_nuclei_nor_holes(spots, gain):
    rng = np.random.default_rng(0)
    places = [rng.integers(-13, 14, 2) + centre for centre in GRID for _ in range(spots)]
    plane = discs(GRID, 22) + discs([tuple(map(int, at)) for at in places], 3, 1000 * gain)
    outlines = outline(photograph(plane))
    assert count(outlines) == len(GRID)
    assert matches(outlines.nuclei, label(discs(GRID, 22) > 0))[0] >= len(GRID) - 1


def test_a_cytoplasm_channel_gives_bodies_and_a_dark_one_a_rim():
    pixels = photograph(discs(GRID[1:], 22, 600) + discs(GRID[:1], light=2000), discs(GRID))
    recipe = calibrate([pixels], False, False, DEFAULTS, ["GFP", "Hoechst"])
    outlines = segment(pixels, json.loads(json.dumps(recipe)), DEFAULTS)
    assert area_at(outlines.cells, *GRID[7]) == pytest.approx(np.pi * 22**2, rel=0.12)
    assert 1.2 < area_at(outlines.cells, *GRID[0]) / area_at(outlines.nuclei, *GRID[0]) < 2


def test_a_marker_in_some_nuclei_of_a_colony_is_not_brightfield():
    colony = [(40 + 24 * x, 40 + 24 * y) for x in range(6) for y in range(6)]
    pixels = photograph(discs(colony), discs(colony[::5], light=3000), noise=5)
    recipe = calibrate([pixels], False, False, Choices(nucleus_channel=0), [])
    assert "brightfield" not in [body["kind"] for body in recipe["bodies"]]


def test_peoples_own_masks_keep_their_numbers():
    pixels = photograph(discs(GRID), discs(GRID, 22, 600))
    recipe = calibrate([pixels], False, False, Choices(nucleus_channel=0), [])
    nuclei, cells = (discs(GRID[:1], radius, 70_000).astype(np.int32) for radius in (10, 22))
    assert np.count_nonzero(find_nuclei(pixels, recipe, cells) != nuclei) < 60
    assert np.count_nonzero(grow_cells(pixels, recipe, nuclei) != cells) < 200


def test_a_body_in_the_nucleus_channel_is_outlined():
    field = next(simulated_plate())
    outlines = outline(field.pixels)
    x, y = field.centres.astype(int).T
    assert len(set(outlines.nuclei[y, x]) - {0}) == count(outlines) == len(x)
    assert np.count_nonzero(outlines.cells) > 3 * np.count_nonzero(outlines.nuclei)


def test_a_crop_gives_its_central_cell_without_the_neighbour():
    crop = photograph(discs([(32, 32), (52, 32)], side=64))
    cells = outline_all([crop], one_cell=True)[0].cells
    assert cells[32, 32] and not cells[32, 52]


def test_blue_nuclei_in_a_colour_picture():
    pixels = (photograph(discs([]), discs([]), discs(GRID)) // 8).astype(np.uint8)
    recipe = calibrate([pixels], True, False, DEFAULTS, [])
    assert recipe["method"] == "fluorescent"
    assert count(segment(pixels, recipe, DEFAULTS)) == len(GRID)


def test_a_marker_in_some_nuclei_does_not_outdo_the_blue_of_all():
    pairs = [*GRID, *((x + 18, y) for x, y in GRID)]
    pixels = (photograph(discs(GRID[::3]), discs([]), discs(pairs, light=600)) // 8).astype("u1")
    recipe = calibrate([pixels], True, False, DEFAULTS, [])
    assert count(segment(pixels, recipe, DEFAULTS)) == len(pairs)


def test_a_grey_picture_saved_in_colour_gives_the_same_cells():
    grey = (photograph(discs(GRID)) // 8).astype(np.uint8)
    pixels = grey.repeat(3, axis=0)
    found = segment(pixels, calibrate([pixels], True, False, DEFAULTS, []), DEFAULTS)
    assert np.array_equal(found.cells, outline(grey).cells)


def test_a_confluent_layer_is_shared_out_among_its_nuclei():
    centres = [(x, y) for x in range(16, 320, 32) for y in range(16, 320, 32)]
    lights = np.random.default_rng(0).uniform(500, 1200, (10, 10)).astype(np.float32)
    pixels = photograph(discs(centres, 8), lights.repeat(32, 0).repeat(32, 1))
    found = outline(pixels, Choices(nucleus_channel=0))
    assert count(found) == len(centres)
    assert area_at(found.cells, 144, 144) == pytest.approx(32**2, rel=0.1)


def test_the_gaps_in_a_colony_are_not_filled():
    colony = [(60 + 20 * x + 10 * (y % 2), 60 + 18 * y) for x in range(10) for y in range(11)]
    assert count(outline(photograph(discs(colony)))) == len(colony)


def test_treated_cells_of_half_the_size_are_found_beside_their_control():
    fields = [photograph(discs(GRID, radius)) for radius in (14, 14, 7)]
    first, _, treated = recipes_for(fields)
    assert first == treated
    assert [count(one) for one in outline_all(fields)] == [len(GRID)] * 3


def test_one_nucleus_may_fill_a_field_or_a_tiny_crop():
    assert count(outline(photograph(discs([(160, 160)], 120)))) == 1
    crop = photograph(discs([(14, 14)], 9, side=28))
    cells = outline_all([crop], one_cell=True)[0].cells
    assert cells.sum() == pytest.approx(np.pi * 9**2, rel=0.15)


def test_tiles_give_the_cells_of_the_whole(monkeypatch):
    pixels = np.tile(photograph(discs([*GRID, (0, 0), (319, 319)])), (1, 4, 4))
    whole = outline(pixels)
    monkeypatch.setattr(tiles, "SIDE", 300)
    assert matches(outline(pixels).cells, whole.cells).tolist() == [count(whole)] * 3


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 50), (1, 200, 200)])
@pytest.mark.parametrize("value", [0, 700])
def test_flat_images_have_no_cells(shape, value):
    assert count(outline(np.full(shape, value, np.uint16))) == 0


@given(
    arrays(
        st.sampled_from(["u1", "u2", "i4", "f4", "f8"]),
        array_shapes(min_dims=3, max_dims=3, max_side=20),
    ),
    st.booleans(),
)
def test_any_pixels_give_nuclei_inside_their_cells(pixels, one_cell):
    pixels = pixels[:3]
    pixels.flags.writeable = False
    recipe = calibrate([pixels], False, one_cell, Choices("fluorescent"), [])
    json.dumps([recipe, survey(pixels, False, one_cell)], allow_nan=False)
    found = segment(pixels, recipe, DEFAULTS)
    assert found.cells.shape == pixels.shape[1:]
    assert np.array_equal(found.cells * (found.nuclei > 0), found.nuclei)


def test_the_papers_method_can_be_chosen():
    assert count(outline(photograph(discs([*GRID, (57, 40)])), Choices("paper"))) == len(GRID)


def test_wrong_channels_are_named():
    pixels = photograph(discs(GRID))
    with pytest.raises(InputError, match="no channel 2"):
        calibrate([pixels], False, False, Choices(nucleus_channel=1), [])
    with pytest.raises(InputError, match="has 2 channels"):
        segment(pixels.repeat(2, 0), calibrate([pixels], False, False, DEFAULTS, []), DEFAULTS)
