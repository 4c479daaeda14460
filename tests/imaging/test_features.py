import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import regionprops

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.paper_segmentation import estimate_thresholds, segment
from celltally.imaging.simulation import simulated_plate

label_images = arrays(
    np.int32,
    array_shapes(min_dims=2, max_dims=2, max_side=14),
    elements=st.sampled_from([0, 0, 1, 2, 5, 70_000, 2**31 - 1]),
)


def by_name(measured):
    return dict(zip(measured.names, measured.values.T, strict=True))


def expected_features(part, region):
    return {
        f"shape.{part}.roundness": 4 * np.pi * region.area / region.perimeter_crofton**2,
        f"shape.{part}.eccentricity": region.eccentricity,
        f"shape.{part}.solidity": region.solidity,
        f"shape.{part}.extent": region.extent,
        f"shape.{part}.equivalent_diameter": region.equivalent_diameter_area,
        f"intensity.{part}.c1.mean": region.intensity_mean,
        f"intensity.{part}.c1.sd": region.intensity_std,
    }


def assert_like_scikit_image(pixels, outlines):
    measured = measure(pixels, outlines)
    columns = by_name(measured)
    cells, nuclei = outlines.cells, outlines.nuclei
    assert measured.numbers.tolist() == sorted(set(cells.flat) - {0})
    parts = {"cell": cells, "nucleus": nuclei, "cytoplasm": cells - nuclei}
    for part, labels in parts.items():
        rows = np.where(labels > 0, measured.numbers.searchsorted(labels) + 1, 0)
        for region in regionprops(rows, pixels[0].astype(float)):
            row = region.label - 1
            for name, value in expected_features(part, region).items():
                if not name.startswith("shape.cytoplasm"):
                    assert columns[name][row] == pytest.approx(value, rel=1e-5, abs=1e-5), name
            if part == "cell":
                assert tuple(measured.boxes[row]) == region.bbox
                assert measured.centres[row] == pytest.approx(region.centroid[::-1])


@given(label_images, st.integers(0, 99))
def test_any_mask_gives_scikit_images_values(cells, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 65_536, (1, *cells.shape), np.uint16)
    assert_like_scikit_image(pixels, Outlines(cells, cells * (rng.random(cells.shape) < 0.5)))


def test_a_field_of_cells_gives_scikit_images_values():
    pixels = next(simulated_plate()).pixels
    assert_like_scikit_image(pixels, segment(pixels, estimate_thresholds([pixels], 0)))


def square_cell():
    cells, nuclei = np.zeros((2, 9, 12), np.int32)
    cells[2:7, 3:8], nuclei[3:6, 4:7] = 8, 8
    return Outlines(cells, nuclei)


def test_channels_count_from_one_and_contrast_compares_nucleus_with_cytoplasm():
    outlines = square_cell()
    inside = outlines.nuclei > 0
    pixels = np.uint8([np.where(inside, 30, 10), np.where(inside, 50, 200)])
    columns = by_name(measure(pixels, outlines))
    assert columns["intensity.nucleus.c2.mean"] == 50
    assert columns["intensity.cytoplasm.c2.mean"] == 200
    assert columns["intensity.cell.c1.nuclear_contrast"] == 0.5
    assert columns["intensity.cell.c2.nuclear_contrast"] == pytest.approx(-0.6)


@pytest.mark.parametrize("filled", [False, True])
def test_an_empty_compartment_takes_the_cells_intensity(filled):
    cells = square_cell().cells
    columns = by_name(measure(np.full((1, 9, 12), 7.0), Outlines(cells, cells * filled)))
    assert columns["intensity.nucleus.c1.mean"] == columns["intensity.cytoplasm.c1.mean"] == 7
    assert columns["intensity.cell.c1.nuclear_contrast"] == 0


@pytest.mark.parametrize(
    "value",
    [np.uint8(0), np.uint32(2**32 - 1), np.int16(-9), np.float16(6e4), np.float32(3e38), -1e300],
)
def test_flat_and_extreme_images_give_finite_values(value):
    assert np.isfinite(measure(np.full((1, 9, 12), value), square_cell()).values).all()


def test_an_empty_field_has_the_same_names():
    nothing = np.zeros((9, 12), np.int32)
    empty = measure(np.ones((2, 9, 12)), Outlines(nothing, nothing))
    assert empty.names == measure(np.ones((2, 9, 12)), square_cell()).names
    assert empty.values.shape == (0, len(empty.names))
    assert (empty.centres.shape, empty.boxes.shape) == ((0, 2), (0, 4))
    assert empty.values.dtype == np.float32


def test_cells_on_any_edge_are_flagged():
    cells = np.zeros((5, 7), np.int32)
    cells[0, 3], cells[2, 0], cells[4, 3], cells[2, 6], cells[1:4, 1:6] = 1, 2, 3, 4, 5
    measured = measure(np.ones((1, 5, 7)), Outlines(cells, cells))
    assert measured.on_border.tolist() == [True, True, True, True, False]
