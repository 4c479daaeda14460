import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from celltally.errors import InputError
from celltally.formats.images.pictures import inspect_file, read_mask, read_pictures


def drawn(*shape, dtype="uint16", top=250):
    return np.random.default_rng(0).integers(1, top, shape).astype(dtype)


def only(path):
    (picture,) = read_pictures(path)
    return picture


@pytest.fixture
def path(tmp_path):
    return tmp_path / "upload"  # uploads have no extension


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "uint32", "float32", "float64"])
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">"}, {"compression": "lzw"}, {"compression": "zstd", "tile": (16, 16)}],
)
def test_tiff_keeps_its_values_and_depth(path, dtype, options):
    pixels = drawn(20, 30, dtype=dtype)
    tifffile.imwrite(path, pixels, **options)
    picture = only(path)
    np.testing.assert_array_equal(picture.pixels, pixels[None], strict=True)
    assert picture.pixels.flags.c_contiguous
    assert (picture.channel_names, picture.colour, picture.part) == (("1",), False, "")


@pytest.mark.parametrize(("stored", "read"), [("bool", "uint8"), ("float16", "float32")])
def test_depths_that_few_libraries_take_are_widened(path, stored, read):
    pixels = (drawn(8, 8) % 2).astype(stored)
    tifffile.imwrite(path, pixels, photometric="minisblack")
    np.testing.assert_array_equal(only(path).pixels[0], pixels.astype(read), strict=True)


def test_values_that_are_no_numbers_are_replaced_and_noted(path):
    tifffile.imwrite(path, np.array([[np.nan, 2, np.inf], [-np.inf, 5, 3]], "float32"))
    picture = only(path)
    assert picture.pixels.tolist() == [[[2, 2, 5], [2, 5, 3]]]
    assert "3 pixels" in picture.notes[0]
    assert inspect_file(path)["channel_means"] == [pytest.approx(10 / 3)]


@given(
    sizes=st.fixed_dictionaries({axis: st.integers(1, 4) for axis in "TZC"}),
    order=st.permutations("TZC"),
    flavour=st.sampled_from(["ome", "shaped", "imagej", "one-page imagej"]),
)
def test_each_axis_is_treated_by_its_name(tmp_path_factory, sizes, order, flavour):
    path = tmp_path_factory.mktemp("axes") / "stack"
    tzc = drawn(sizes["T"], sizes["Z"], sizes["C"], 6, 7)
    axes = "TZC" if "imagej" in flavour else "".join(order)
    tifffile.imwrite(
        path,
        tzc.transpose(*("TZC".index(axis) for axis in axes), 3, 4),
        photometric="minisblack",
        ome=flavour == "ome",
        imagej="imagej" in flavour,
        truncate=flavour == "one-page imagej",
        metadata={"axes": f"{axes}YX"},
    )
    pictures = list(read_pictures(path))
    np.testing.assert_array_equal([picture.pixels for picture in pictures], tzc.max(axis=1))
    notes = " ".join(pictures[0].notes)
    said = {"T": "time points" in notes, "Z": "projection" in notes, "C": "channels" in notes}
    assert said == {axis: size > 1 for axis, size in sizes.items()}


def test_positions_and_times_get_their_own_parts(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        for name, size in (("DAPI", 0.5), ("GFP", 0.25)):
            about = {"axes": "TYX", "Channel": {"Name": [name]}, "PhysicalSizeX": size}
            writer.write(drawn(2, 8, 8), metadata=about)
    found = [
        (p.part, p.position, p.time, *p.channel_names, p.pixel_size_um) for p in read_pictures(path)
    ]
    assert found == [
        ("p1t1", 1, 1, "DAPI", 0.5),
        ("p1t2", 1, 2, "DAPI", 0.5),
        ("p2t1", 2, 1, "GFP", 0.25),
        ("p2t2", 2, 2, "GFP", 0.25),
    ]


@pytest.mark.parametrize(("layers", "channels", "word"), [(2, 2, "channels"), (9, 1, "z planes")])
def test_layers_without_a_name_are_explained(path, layers, channels, word):
    tifffile.imwrite(path, drawn(layers, 8, 8), metadata=None)
    picture = only(path)
    assert len(picture.pixels) == channels
    assert picture.notes[0].endswith(f"taken for {word}.")


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_channels_last_as_scripts_save_them(path, count):
    pixels = drawn(20, 30, count)
    tifffile.imwrite(path, pixels)
    np.testing.assert_array_equal(only(path).pixels, np.moveaxis(pixels, 2, 0))


def test_previews_and_pyramid_levels_are_no_fields(path):
    pixels = drawn(32, 32)
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, metadata=None)
        writer.write(pixels[::2, ::2], subfiletype=1, metadata=None)
        writer.write(drawn(5, 7, 3, dtype="uint8"), subfiletype=1, metadata=None)
    np.testing.assert_array_equal(only(path).pixels[0], pixels)


def test_min_is_white_is_inverted(path):
    pixels = drawn(8, 8)
    tifffile.imwrite(path, pixels, photometric="miniswhite")
    np.testing.assert_array_equal(only(path).pixels[0], 65535 - pixels)


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_16_bit_png_keeps_its_depth(path, samples):
    pixels = drawn(8, 9, samples, top=60_000)
    if samples % 2 == 0:
        pixels[:, :, -1] = 65535
    path.write_bytes(imagecodecs.png_encode(pixels))
    expected = np.moveaxis(pixels, 2, 0)[: 3 if samples > 2 else 1]
    np.testing.assert_array_equal(only(path).pixels, expected, strict=True)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_grey_is_one_channel_however_it_was_saved(path, kind, mode):
    grey = drawn(8, 9, dtype="uint8", top=20) * 10
    image = Image.fromarray(grey).convert("RGB")
    (image.quantize(32) if mode == "P" else image.convert(mode)).save(path, kind)
    picture = only(path)
    np.testing.assert_array_equal(picture.pixels, grey[None])
    assert not picture.colour


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_colour_is_red_green_and_blue(path, kind, mode):
    image = Image.fromarray(drawn(8, 9, 3, dtype="uint8")).convert(mode)
    image.save(path, kind)
    picture = only(path)
    np.testing.assert_array_equal(np.moveaxis(picture.pixels, 0, 2), image.convert("RGB"))
    assert (picture.colour, picture.channel_names) == (True, ("red", "green", "blue"))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_tint_is_not_expanded(path, kind):
    values = drawn(8, 9, dtype="uint8")
    image = Image.fromarray(values)
    image.putpalette([part for level in range(256) for part in (0, level, 0)])
    image.save(path, kind)
    np.testing.assert_array_equal(only(path).pixels, values[None])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_are_turned_upright(path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(drawn(8, 16, 3, dtype="uint8")).save(path, kind, exif=exif)
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
    np.testing.assert_array_equal(np.moveaxis(only(path).pixels, 0, 2), upright)
    assert inspect_file(path)["width"] == upright.width


@pytest.mark.parametrize("dtype", ["uint32", "int64", "float32"])
def test_a_mask_keeps_its_ids(path, dtype):
    ids = np.array([[0, 1, 2], [5, 8, 70_000]], "int32")
    tifffile.imwrite(path, ids.astype(dtype))
    np.testing.assert_array_equal(read_mask(path), ids, strict=True)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_masks_palette_is_not_expanded(path, kind):
    ids = drawn(8, 8, dtype="uint8", top=4)
    image = Image.fromarray(ids)
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 9, 9, 200])
    image.save(path, kind)
    np.testing.assert_array_equal(read_mask(path), ids)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.full((4, 4), 0.5), "whole numbers"),
        (np.full((4, 4), -1), "whole numbers"),
        (np.full((4, 4), 2**31), "whole numbers"),
        (drawn(2, 8, 8), "one plane"),
        (drawn(8, 8, 3, dtype="uint8"), "colour picture"),
    ],
)
def test_what_is_no_mask_is_refused(path, pixels, cause):
    tifffile.imwrite(path, pixels)
    with pytest.raises(InputError, match=cause):
        read_mask(path)
