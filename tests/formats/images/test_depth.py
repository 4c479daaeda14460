import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from celltally.errors import InputError
from celltally.formats.folders.fields import find_files, group_fields, read_field
from tests.lab import fields

FOCUS = 3


@pytest.fixture(scope="module")
def stack():
    """(z, channel, y, x): nuclei that blur away from the focus, and noise with hot pixels."""
    random, nuclei = np.random.default_rng(0), fields()[0].pixels[0][:192, :192].astype(float)
    blurred = [random.poisson(gaussian_filter(nuclei, 0.5 + abs(z - FOCUS))) for z in range(5)]
    noise = random.poisson(20_000, (5, *nuclei.shape))
    noise[0, ::50, ::50] = 65_535
    return np.stack([blurred, noise], axis=1).astype("uint16")


@pytest.fixture(params=["one file", "a file for each plane"])
def field(request, tmp_path, stack):
    if request.param == "one file":
        tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    else:
        for z, c in np.ndindex(stack.shape[:2]):
            tifffile.imwrite(tmp_path / f"a_z{z}_ch0{c}.tif", stack[z, c])
    (field,) = group_fields(find_files([tmp_path])).fields
    return field


@pytest.mark.parametrize(
    ("choice", "planes", "said"),
    [
        ("max", slice(None), "maximum projection"),
        ("sharpest", [FOCUS], "sharpest"),
        (2, [1], "plane 2"),
    ],
)
def test_each_choice_gives_its_plane_and_says_so(field, stack, choice, planes, said):
    (picture,) = read_field(field, choice)
    np.testing.assert_array_equal(picture.pixels, stack[planes].max(axis=0))
    assert any("5 z planes" in note and said in note for note in picture.notes)


def test_a_plane_that_is_not_there_is_refused(field):
    with pytest.raises(InputError, match="plane 6 was asked for, but there are only 5"):
        list(read_field(field, 6))


@pytest.mark.parametrize("choice", ["max", "sharpest", 2])
def test_a_channel_with_one_plane_keeps_it(tmp_path, stack, choice):
    for z, c in ((0, 0), (0, 1), (1, 1)):
        tifffile.imwrite(tmp_path / f"a_z{z}_ch0{c}.tif", stack[z, c])
    (picture,) = read_field(group_fields(find_files([tmp_path])).fields[0], choice)
    np.testing.assert_array_equal(picture.pixels[0], stack[0, 0])
