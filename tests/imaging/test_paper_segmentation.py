import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy import ndimage

from celltally.errors import InputError
from celltally.imaging.paper_segmentation import PaperThresholds, estimate_thresholds, segment

CENTRES = [(30, 30), (30, 58), (90, 80)]  # the first two bodies touch


def discs(radius, centres=CENTRES):
    y, x = np.indices((128, 128))
    return sum((np.hypot(y - row, x - column) <= radius for row, column in centres), 0 * y) > 0


def noisy(light, seed=0):
    return np.random.default_rng(seed).normal(500 + light, 12).astype(np.uint16)


def field():
    return noisy(400 * discs(16) + 1500 * discs(7))[None]


def outlined(pixels, nucleus_channel=0):
    return segment(pixels, estimate_thresholds([pixels], nucleus_channel))


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_touching_bodies_are_shared_between_their_nuclei():
    outlines = outlined(field())
    assert [outlines.cells[centre] for centre in CENTRES] == [1, 2, 3]
    assert (outlines.cells[30, 42], outlines.cells[30, 46]) == (1, 2)
    assert overlap(outlines.cells > 0, discs(16)) > 0.97
    assert overlap(outlines.nuclei > 0, discs(7)) > 0.95
    assert outlines.cells.dtype == outlines.nuclei.dtype == np.int32


@pytest.mark.parametrize("blur", [0, 1.5])
@pytest.mark.parametrize("brightness", [120, 3000])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_camera_noise_with_a_few_nuclei_gives_just_those(count, brightness, blur):
    truth = discs(8, CENTRES[:count])
    nuclei = outlined(noisy(ndimage.gaussian_filter(brightness * 1.0 * truth, blur))[None]).nuclei
    assert nuclei.max() == count
    assert count == 0 or overlap(nuclei > 0, truth) > 0.55


@pytest.mark.parametrize("photons", [0, 0.05, 0.5, 3, 200])
def test_shot_noise_and_blank_fields_have_no_cells(photons):
    pixels = np.random.default_rng(0).poisson(photons, (2, 400, 400)).astype(np.uint8)
    assert not outlined(pixels).cells.any()


def test_an_unevenly_lit_empty_field_has_no_cells():
    falloff = 1 - 0.1 * np.linspace(-1, 1, 256) ** 2
    assert not outlined(noisy(300 * np.outer(falloff, falloff))[None]).cells.any()


def test_an_empty_field_is_empty_under_its_plates_thresholds():
    empty = noisy(np.zeros((128, 128)), seed=1)[None]
    assert not segment(empty, estimate_thresholds([field(), empty], 0)).cells.any()


def test_hot_pixels_change_nothing():
    hot = field()
    hot[0, [5, 30, 30, 110, 110], [100, 30, 20, 9, 10]] = 65_535
    assert np.array_equal(outlined(hot).cells, outlined(field()).cells)
    assert np.array_equal(outlined(hot).nuclei, outlined(field()).nuclei)


def test_a_bright_speck_is_no_nucleus():
    pixels = field()
    pixels[0, 100:104, 10:14] = 2400
    assert outlined(pixels).cells.max() == 3


def test_dim_nuclei_are_not_taken_for_bodies():
    pixels = noisy(600 * discs(8) + 1800 * discs(8, CENTRES[:1]))[None]
    assert outlined(pixels).cells.max() == 3


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: (pixels // 12).astype(np.uint8),
        lambda pixels: pixels.astype(np.uint32) * 1_000_000,
        lambda pixels: pixels.astype(np.int16) - 5000,
        lambda pixels: pixels.astype(np.float32) * 1e-9,
        lambda pixels: np.where(pixels == pixels.min(), -1e308, pixels),
        lambda pixels: np.asfortranarray(pixels.astype(">u2")),
    ],
)
def test_the_stored_type_and_scale_do_not_matter(convert):
    cells = outlined(convert(field())).cells
    assert np.mean(cells == outlined(field()).cells) > 0.995


def three_channels():
    """A cytoplasm stain, a DNA stain, and brightfield, where cells are darker than the ground."""
    lights = [400 * (discs(16) & ~discs(7)), 1500 * discs(7), 900 - 500 * discs(16)]
    return np.stack([noisy(light, seed) for seed, light in enumerate(lights)])


def test_bodies_come_from_other_channels_but_not_from_brightfield():
    outlines = outlined(three_channels(), nucleus_channel=1)
    assert outlines.cells.max() == 3
    assert overlap(outlines.cells > 0, discs(16)) > 0.95
    assert overlap(outlines.nuclei > 0, discs(7)) > 0.9


def test_thresholds_survive_json():
    thresholds = estimate_thresholds([three_channels()], 1)
    stored = json.dumps(asdict(thresholds), allow_nan=False)
    assert PaperThresholds(**json.loads(stored)) == thresholds


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 9), (1, 3, 2)])
def test_tiny_images_have_no_cells(shape):
    pixels = np.arange(np.prod(shape)).reshape(shape)
    assert np.array_equal(outlined(pixels).cells, np.zeros(shape[1:]))


def test_wrong_channels_are_named():
    with pytest.raises(InputError, match="no channel 2"):
        estimate_thresholds([field()], 1)
    with pytest.raises(InputError, match="same number of channels"):
        estimate_thresholds([field(), three_channels()], 0)
    with pytest.raises(InputError, match="has 3 channels"):
        segment(three_channels(), estimate_thresholds([field()], 0))
