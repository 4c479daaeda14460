import cv2
import numpy as np
import pytest

from celltally.imaging.segmentation.survey import survey
from tests.trials import smears
from tests.trials.labelled_cells import read_pixels
from tests.trials.smear_simulation import Look, section, smear, through_eyepiece

EXPOSURES = {
    "as it is": lambda pixels: pixels,
    "dim": lambda pixels: pixels // 5,
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "float": lambda pixels: pixels / np.float32(255),
    "vignetted": smears.shaded,
}


def ground(pixels, one_cell=False):
    return survey(pixels, len(pixels) == 3, one_cell)["ground"]


def nuclei(apart, radius=10):
    plane, rng = np.zeros((300, 300), np.float32), np.random.default_rng(0)
    for row, y in enumerate(range(0, 310, round(0.87 * apart))):
        for x in range(row % 2 * apart // 2, 310, apart):
            cv2.circle(plane, (x, y), radius, rng.normal(150, 20), -1)
    return cv2.GaussianBlur(plane, (0, 0), 1)


def picture(*planes):
    return np.random.default_rng(0).normal(np.stack(planes) + 20, 3).clip(0, 255).astype(np.uint8)


STAINED = {
    "sparse": lambda: smear(Look(cover=0.05), 0).photograph(),
    "crowded": lambda: smear(Look(cover=0.8, closest=0.65), 0).photograph(),
    "section": lambda: section(Look(), 0).photograph(),
    "eyepiece": lambda: through_eyepiece(smear(Look(), 0).photograph()),
}
FLUORESCENT = {
    "packed": lambda: picture(nuclei(22)),
    "saturated": lambda: picture(5 * nuclei(40) + 50),
    "grey, over a glow": lambda: picture(nuclei(40) / 3 + 100).repeat(3, axis=0),
    "blue in green": lambda: picture(0 * nuclei(40), nuclei(40, 21), nuclei(40)),
    "on orange": lambda: picture(nuclei(40) / 2 + 120, nuclei(40) / 2 + 80, 0 * nuclei(40)),
}


@pytest.mark.parametrize("name", STAINED)
def test_stained_fields_are_bright_at_any_exposure_in_colour_or_grey(name):
    pixels = STAINED[name]()
    seen = [expose(one) for expose in EXPOSURES.values() for one in (pixels, pixels[1:2])]
    assert [ground(one) for one in seen] == ["bright"] * len(seen)


@pytest.mark.parametrize("name", FLUORESCENT)
def test_fluorescent_fields_are_dark_at_any_exposure(name):
    pixels = FLUORESCENT[name]()
    assert {ground(expose(pixels)) for expose in EXPOSURES.values()} == {"dark"}


@pytest.mark.parametrize(("name", "one_cell"), [("red-cells", False), ("pap-smear", True)])
def test_real_stained_cells_are_bright_when_dimmed(real_data, name, one_cell):
    files = sorted((real_data / "data" / name / "images").rglob("*.*"))
    dimmed = [read_pixels(file) // 3 for file in files[:: len(files) // 25]]
    assert {ground(pixels, one_cell) for pixels in dimmed} == {"bright"}
