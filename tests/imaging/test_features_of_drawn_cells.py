"""Features that scikit-image lacks, on cells drawn so that the right value is known."""

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines

Y, X = np.indices((121, 121)) - 60
RADIUS, ANGLE = np.hypot(X, Y), np.arctan2(Y, X)
DISC = RADIUS < 40


def features(cell, nucleus=None, pixels=RADIUS):
    outlines = Outlines(np.int32(cell), np.int32(cell if nucleus is None else nucleus))
    measured = measure(pixels.reshape(-1, *cell.shape), outlines)
    return dict(zip(measured.names, measured.values[0], strict=True))


def disc(x, radius):
    return np.hypot(X - x, Y) < radius


def test_a_disc_has_one_width_one_lobe_and_no_dent():
    found = features(DISC)
    for name in ("max_feret", "min_feret", "thickness"):
        assert found[f"shape.cell.{name}"] == pytest.approx(80, rel=0.03)
    for name in ("lobes", "convexity", "plumpness", "longest_radius", "shortest_radius"):
        assert found[f"shape.cell.{name}"] == pytest.approx(1, abs=0.03)
    for name in ("pinch", "second_lobe", "deepest_dent", "radius_variation"):
        assert found[f"shape.cell.{name}"] < 0.02
    depth = distance_transform_edt(DISC)[DISC].mean()
    assert found["shape.cell.mean_depth"] == pytest.approx(depth, rel=0.02)


@pytest.mark.parametrize(
    ("waves", "band"), [(2, "2"), (3, "3"), (4, "4"), (6, "5_7"), (12, "8_16")]
)
def test_waves_on_the_outline_show_in_their_band(waves, band):
    found = features(40 + 2 * np.cos(waves * ANGLE + 1) > RADIUS)
    assert found.pop(f"shape.cell.waves_{band}") == pytest.approx(2 / 40, rel=0.2)
    assert max(value for name, value in found.items() if "cell.waves" in name) < 0.01


def test_a_neck_pinches_by_its_width_and_a_gap_makes_two_pieces():
    lobes = disc(-20, 15) | disc(20, 10)
    joined, apart = features(DISC, lobes | (abs(Y) < 4) & (abs(X) < 20)), features(DISC, lobes)
    assert joined["shape.nucleus.pinch"] == pytest.approx((10 - 4 - 1) / 10, abs=0.03)
    assert joined["shape.nucleus.second_lobe"] == pytest.approx((10 - 4) / 15, abs=0.03)
    assert apart["shape.nucleus.lobes"] == pytest.approx(1.9, abs=0.03)
    assert (joined["shape.nucleus.pieces"], apart["shape.nucleus.pieces"]) == (1, 2)


def test_a_dent_is_measured_in_mean_widths():
    found = features(DISC & ~((X > 20) & (abs(Y) < 3)))
    assert found["shape.cell.deepest_dent"] == pytest.approx(20 / 80, abs=0.02)


def test_a_square_has_tips_and_a_cut_in_a_disc_is_a_notch():
    square, cut = features((abs(X) < 50) & (abs(Y) < 50)), features(DISC & ((X < 0) | (Y < 0)))
    assert square["shape.cell.coarse_tip"] == pytest.approx(1 - 2 * 0.25, abs=0.03)
    assert square["shape.cell.coarse_notch"] == pytest.approx(0, abs=0.03)
    assert cut["shape.cell.coarse_notch"] == pytest.approx(1 - 2 * 0.75, abs=0.04)


def test_the_ridge_is_even_in_a_band_and_uneven_in_a_chain_of_lobes():
    bar = (abs(X) < 40) & (abs(Y) < 5)
    band, chain = features(bar), features(bar | disc(-35, 15) | disc(35, 15))
    assert (band["shape.cell.ridge_depth"], band["shape.cell.ridge_variation"]) == (1, 0)
    assert chain["shape.cell.ridge_depth"] < 0.6
    assert chain["shape.cell.ridge_variation"] > 0.3


def test_ratios_compare_the_nucleus_with_its_cell():
    found, without = features(DISC, disc(10, 20)), features(DISC, DISC & False)
    for name, value in {"area": 0.25, "length": 0.5, "thickness": 0.5, "offset": 0.25}.items():
        assert found[f"ratio.cell.nuclear_{name}"] == pytest.approx(value, abs=0.02)
        assert without[f"ratio.cell.nuclear_{name}"] == 0
    assert without["intensity.nucleus.c1.integrated"] == without["shape.nucleus.area"] == 0


def test_the_background_leaves_out_neighbouring_cells():
    cells = DISC + 2 * (~DISC & (X > -30))
    found = features(cells, pixels=np.choose(cells, [100, 130, 900]))
    assert found["intensity.nucleus.c1.net_mean"] == 30
    assert found["intensity.cell.c1.net_integrated"] == 30 * DISC.sum()


def test_rings_tell_a_target_from_a_slit_and_a_slope():
    target, slit, slope = (
        features(DISC, pixels=pixels) for pixels in (abs(RADIUS - 15) < 5, abs(X) < 5, X)
    )
    assert target["radial.cell.c1.inner"] > 1 > 0 > target["radial.cell.c1.core"]
    assert slit["radial.cell.c1.inner_two_sided"] > 0.3 > target["radial.cell.c1.inner_two_sided"]
    assert slope["radial.cell.c1.outer_one_sided"] > 0.5 > slit["radial.cell.c1.outer_one_sided"]


def test_grain_tells_fine_from_coarse_and_spots_bright_from_dark():
    noise = np.random.default_rng(0).random(DISC.shape)
    found = features(
        DISC, pixels=np.array([noise, gaussian_filter(noise, 4), noise > 0.99, noise < 0.99])
    )
    assert found["texture.cell.c1.grain_1"] > 3 * found["texture.cell.c1.grain_4"]
    assert found["texture.cell.c2.grain_4"] > 3 * found["texture.cell.c2.grain_1"]
    assert found["texture.cell.c3.spots"] > 1 > -1 > found["texture.cell.c4.spots"]


def test_gain_and_offset_leave_radial_and_texture_alone():
    noise = np.random.default_rng(0).random(DISC.shape)
    dim, bright = (features(DISC, disc(5, 20), pixels) for pixels in (noise, 500 * noise + 33_000))
    for name in dim:
        if name.startswith(("radial", "texture")):
            assert bright[name] == pytest.approx(dim[name], abs=1e-4), name


def test_an_oblique_turn_changes_little():
    def turned(angle):
        x = RADIUS * np.cos(ANGLE + angle)
        cell = 40 + 8 * np.cos(2 * (ANGLE + angle)) + 4 * np.sin(3 * (ANGLE + angle)) > RADIUS
        return features(cell, pixels=np.sin(x / 9) + RADIUS / 20 + 3 * np.exp(-(RADIUS**2) / 9))

    upright, oblique = turned(0), turned(0.6)
    for name in upright:
        if not name.endswith("extent") and ".net_" not in name:
            assert oblique[name] == pytest.approx(upright[name], rel=0.1, abs=0.06), name
