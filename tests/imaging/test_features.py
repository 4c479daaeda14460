import re
import sys
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numba.extending import is_jitted
from scipy import stats
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import label, pearson_corr_coeff, regionprops

from celltally import limits
from celltally.errors import TooLargeError
from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.paper_segmentation import estimate_thresholds, segment
from celltally.imaging.simulation import simulated_plate
from celltally.learning.paper import paper_combiner

label_images = arrays(
    np.int32,
    array_shapes(min_dims=2, max_dims=2, max_side=14),
    elements=st.sampled_from([0, 0, 1, 2, 5, 70_000, 2**31 - 1]),
)


def by_name(measured):
    return dict(zip(measured.names, measured.values.T, strict=True))


def expected_features(part, region):
    values = region.image_intensity[region.image]
    varies = np.ptp(values) > 0
    return {
        f"shape.{part}.roundness": 4 * np.pi * region.area / region.perimeter_crofton**2,
        f"shape.{part}.eccentricity": region.eccentricity,
        f"shape.{part}.solidity": region.solidity,
        f"shape.{part}.extent": region.extent,
        f"shape.{part}.equivalent_diameter": region.equivalent_diameter_area,
        f"intensity.{part}.c1.mean": region.intensity_mean,
        f"shape.{part}.area": region.area,
        f"shape.{part}.perimeter": region.perimeter_crofton,
        f"shape.{part}.major_axis": region.axis_major_length,
        f"shape.{part}.minor_axis": region.axis_minor_length,
        f"shape.{part}.spread": region.moments_hu[0],
        f"shape.{part}.triangularity": region.moments_hu[2] ** 0.5,
        f"shape.{part}.lopsidedness": region.moments_hu[3] ** 0.5,
        f"shape.{part}.pieces": label(region.image).max(),
        f"intensity.{part}.c1.sd": region.intensity_std,
        f"intensity.{part}.c1.median": region.intensity_median,
        f"intensity.{part}.c1.integrated": values.sum(),
        f"intensity.{part}.c1.p5": np.percentile(values, 5),
        f"intensity.{part}.c1.p95": np.percentile(values, 95),
        f"intensity.{part}.c1.skewness": stats.skew(values) if varies else 0,
        f"intensity.{part}.c1.kurtosis": stats.kurtosis(values, fisher=False) if varies else 0,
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


@pytest.mark.parametrize(
    ("distance", "names"),
    [(1, ["correlation_1", "homogeneity", "entropy"]), (4, ["correlation_4"])],
)
def test_cooccurrence_and_correlation_are_scikit_images(distance, names):
    pixels = np.random.default_rng(0).random((2, 30, 30)).cumsum(axis=2) % 3
    inside = np.hypot(*np.indices((30, 30)) - 14) < 13
    columns = by_name(measure(pixels, Outlines(np.int32(inside), np.int32(inside))))
    low, high = np.percentile(pixels[0][inside], [5, 95])
    levels = np.uint8(inside * (1 + ((pixels[0] - low) * 8 / (high - low)).clip(0, 7.5)))
    matrix = sum(
        graycomatrix(levels, [distance * 2 ** (turn % 2 / 2)], [turn * np.pi / 4], 9, True)[1:, 1:]
        for turn in range(4)
    )
    for name in names:
        expected = graycoprops(matrix, name.split("_")[0])[0, 0]
        assert columns[f"texture.cell.c1.{name}"] == pytest.approx(expected, rel=1e-5)
    expected = pearson_corr_coeff(*pixels, inside)[0]
    assert columns["correlation.cell.c1_c2.pearson"] == pytest.approx(expected, rel=1e-5)


def random_field(cells, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, rng.choice([2, 9, 4096]), (2, *cells.shape), np.uint16)
    return pixels, cells, cells * (rng.random(cells.shape) < rng.choice([0, 0.5, 0.9, 1]))


def assert_same_after(change, field):
    before = measure(field[0], Outlines(*field[1:]))
    pixels, cells, nuclei = map(change, field)
    after = by_name(measure(pixels, Outlines(cells, nuclei)))
    assert np.isfinite(before.values).all()
    for name, values in by_name(before).items():
        assert after[name] == pytest.approx(values, rel=1e-4, abs=1e-4), name


@given(label_images, st.integers(0, 99), st.integers(0, 3), st.booleans())
def test_quarter_turns_and_flips_change_nothing(cells, seed, turns, flip):
    def change(image):
        return np.rot90(image[..., :: -1 if flip else 1], turns, axes=(-2, -1))

    assert_same_after(change, random_field(cells, seed))


@given(label_images, st.integers(0, 99), arrays(int, (2, 2), elements=st.integers(0, 300)))
def test_position_and_image_size_change_nothing(cells, seed, margins):
    def change(image):
        return np.pad(image, [(0, 0)] * (image.ndim - 2) + margins.tolist())

    assert_same_after(change, random_field(cells, seed))


def test_a_cell_measures_the_same_in_any_batch():
    rng = np.random.default_rng(0)
    pixels, inside = rng.integers(0, 999, (2, 12, 12)), rng.random((2, 12, 12)) < 0.8
    cells = np.kron(np.arange(1, 2501).reshape(50, 50), inside[0]).astype(np.int32)
    field = measure(
        np.tile(pixels, (50, 50)), Outlines(cells, cells * np.tile(inside[1], (50, 50)))
    )
    alone = measure(pixels, Outlines(cells[:12, :12], cells[:12, :12] * inside[1]))
    np.testing.assert_allclose(field.values, alone.values.repeat(2500, axis=0), rtol=1e-6)
    np.testing.assert_allclose(field.centres[-1], alone.centres[0] + 49 * 12)


@given(label_images, st.data())
def test_any_finite_pixels_give_finite_values(cells, data):
    dtype = data.draw(st.sampled_from(["f2", "f4", "f8", "i1", "i4", "u8", "?"]))
    finite = {"allow_nan": False, "allow_infinity": False}
    pixels = data.draw(arrays(dtype, (2, *cells.shape), elements=finite))
    assert np.isfinite(measure(pixels, Outlines(cells, cells * (pixels[0] > 0))).values).all()


def test_a_scattered_mask_is_refused():
    cells = np.random.default_rng(0).integers(1, 5000, (300, 300), np.int32)
    with pytest.raises(TooLargeError, match="scattered"):
        measure(np.ones((1, 300, 300)), Outlines(cells, cells))


def test_one_cell_too_many_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CELLS_PER_FIELD", 99)
    cells = np.arange(100, dtype=np.int32).reshape(10, 10)
    assert len(measure(np.ones((1, 10, 10)), Outlines(cells, cells)).numbers) == 99
    with pytest.raises(TooLargeError, match="more than 99 cells"):
        measure(np.ones((1, 10, 10)), Outlines(cells + 1, cells + 1))


def test_an_object_too_large_for_a_cell_is_refused():
    cells = np.zeros((800, 900), np.int32)
    cells[0, 0] = cells[-1, -1] = 1
    with pytest.raises(TooLargeError, match="900 × 800"):
        measure(np.zeros((64, 800, 900), np.uint8), Outlines(cells, cells))


def test_a_tall_and_a_wide_line_take_little_memory():
    cells = np.zeros((3000, 3000), np.int32)
    cells[1:, 0], cells[0, 1:] = 1, 2
    pixels = np.ones((1, 3000, 3000), np.uint8)
    names_for(1)  # the compiler's memory is not the subject
    tracemalloc.start()
    areas = by_name(measure(pixels, Outlines(cells, cells)))["shape.cell.area"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert areas.tolist() == [2999, 2999]
    assert peak < cells.nbytes / 4


def test_no_kind_of_input_compiles_a_kernel_twice():
    cells = square_cell().cells
    for dtype, labels in product("?BhIef", (cells, cells.T, cells.astype(np.uint16), cells * 0)):
        for channels in (1, 3):
            measure(np.ones((channels, *labels.shape), dtype), Outlines(labels, labels))
    modules = [each for name, each in sys.modules.items() if ".imaging.features." in name]
    kernels = [each for m in modules for each in vars(m).values() if is_jitted(each)]
    assert {len(each.signatures) for each in kernels} == {1}


def names_for(channels):
    return measure(np.ones((channels, 9, 12)), square_cell()).names


def test_the_docs_list_exactly_the_features_with_their_units_and_number():
    text = (Path(__file__).parents[2] / "docs" / "measuring.md").read_text(encoding="utf-8")
    listed = {
        (section.split("`")[0], name)
        for section in text.split("\n### `")[1:]
        for names in re.findall(r"(?m)^\| (`.+?) \| .+ \| \S.* \|$", section)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert listed == {(name.split(".")[0], name.split(".")[-1]) for name in names_for(2)}
    one, three, most = (len(set(names_for(count))) for count in (1, 3, limits.CHANNELS))
    assert f"{one} for one channel, {three} for three, {most:,}" in text


def test_the_papers_learner_picks_only_its_own_features():
    names = names_for(1)
    binary, grey = ({names[index] for index in view} for view in paper_combiner(names).views)
    five = ("roundness", "eccentricity", "solidity", "extent", "equivalent_diameter")
    assert binary == {f"shape.cell.{name}" for name in five}
    assert grey == {"intensity.cell.c1.nuclear_contrast"} | {
        f"intensity.{part}.c1.{name}"
        for part in ("cell", "nucleus", "cytoplasm")
        for name in ("mean", "sd")
    }
