import json
import sys

import numpy as np
import pytest
import tifffile
from zarr.codecs import BloscCodec

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.folders.fields import field_digest, find_files, group_fields
from celltally.formats.images import czi
from celltally.formats.images.czi_blocks import JPEG_XR, LZW, ZSTD, ZSTD_WITH_HEADER
from celltally.formats.images.pictures import read_pictures
from celltally.formats.images.positions import places
from tests.microscopes import describe_zarr, drawn, write_czi, write_lif, write_oif, write_zarr

PLANE = drawn(6, 8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "upload"


def pixels_of(path):
    return [picture.pixels for picture in read_pictures(path)]


def blocks_of(pixels, axes):
    indices = np.ndindex(pixels.shape[: len(axes)])
    return [(pixels[index], dict(zip(axes, index, strict=True))) for index in indices]


def dimensions(xml):
    return f"<Information><Image><Dimensions>{xml}</Dimensions></Image></Information>"


@pytest.mark.parametrize("compression", [0, LZW, JPEG_XR, ZSTD, ZSTD_WITH_HEADER])
@pytest.mark.parametrize("shape", [(16, 24), (16, 24, 3)], ids=["grey", "colour"])
def test_czi_compressions(path, compression, shape):
    (picture,) = read_pictures(write_czi(path, [(pixels := drawn(*shape), {})], "", compression))
    np.testing.assert_array_equal(picture.pixels, np.moveaxis(np.atleast_3d(pixels), 2, 0))
    assert picture.colour == (len(shape) == 3)


def test_czi_scenes_are_fields_in_their_wells(path):
    stzc = drawn(3, 2, 2, 2, 6, 8)
    blocks = [(p, at | {"X": -5000 * at["S"]}) for p, at in blocks_of(stzc, "STZC")]
    scenes = "".join(
        f'<Scene Index="{n}" Name="P{n + 1}"><Shape Name="{well}"/></Scene>'
        for n, well in enumerate(["B2", "B2", "C10"])
    )
    times = "<T><Positions><Interval><Increment>90</Increment></Interval></Positions></T>"
    write_czi(path, blocks[::-1], dimensions(f"<S><Scenes>{scenes}</Scenes></S>{times}"))
    np.testing.assert_array_equal(pixels_of(path), stzc.max(axis=2).reshape(6, 2, 6, 8))
    later = [(p.well, p.site, p.seconds) for p in read_pictures(path) if p.time == 2]
    assert later == [("B02", 1, 90), ("B02", 2, 90), ("C10", 1, 90)]


def test_a_czi_mosaic_is_whole_or_cut_without_overlap(path, monkeypatch):
    whole = drawn(10, 16)
    tiles = [(whole[:, x : x + 10], {"X": x - 3, "M": m}) for m, x in enumerate((0, 6))]
    write_czi(path, [*tiles, (whole[::2, ::2], {"X": -3, "size": whole.shape})])
    np.testing.assert_array_equal(pixels_of(path), [[whole]])
    monkeypatch.setattr(limits, "FIELD_PIXELS", 120)
    monkeypatch.setattr(czi, "PIECE", 10)
    np.testing.assert_array_equal(np.concatenate(pixels_of(path), axis=2), [whole])


def test_scattered_czi_tiles_are_fields(path):
    write_czi(path, [(PLANE + m, {"X": 900 * m, "M": m}) for m in range(2)])
    np.testing.assert_array_equal(pixels_of(path), [[PLANE], [PLANE + 1]])


def test_a_czi_channel_may_have_one_plane_and_phases_are_averaged(path):
    blocks = [
        (np.full((6, 8), 10 * z + 2 * h, "uint8"), {"Z": z, "H": h}) for z, h in np.ndindex(3, 2)
    ]
    write_czi(path, [*blocks, (np.full((6, 8), 7, "uint8"), {"Z": 1, "C": 1})])
    assert [p.pixels[:, 0, 0].tolist() for p in read_pictures(path, z=3)] == [[21, 7]]


def test_a_stopped_czi_keeps_its_whole_time_points_and_a_gap_is_refused(path):
    blocks = blocks_of(drawn(3, 2, 6, 8), "TC")
    pictures = list(read_pictures(write_czi(path, blocks[:-1])))
    assert (len(pictures), "stopped" in pictures[0].notes[0]) == (2, True)
    with pytest.raises(InputError, match="incomplete"):
        pixels_of(write_czi(path, blocks[1:]))


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "CZTYX", "TZYCX"])
def test_lif_axes_in_any_order(path, axes):
    tzc = drawn(2, 3, 2, 6, 8)
    stored = np.ascontiguousarray(tzc.transpose(*map("TZCYX".index, axes)))
    _, later = read_pictures(write_lif(path, [("Series 1", axes, stored)]))
    np.testing.assert_array_equal(later.pixels, tzc[1].max(axis=0))
    assert (later.channel_names, later.seconds) == (("Dye 0", "Dye 1"), 60)
    assert later.pixel_size_um == pytest.approx(0.5)


def test_a_huge_lif_is_refused_from_its_header(path, monkeypatch):
    monkeypatch.setattr(limits, "FIELD_PIXELS", 40)
    with pytest.raises(TooLargeError, match="limit"):
        pixels_of(write_lif(path, [("a", "YX", PLANE)]))


def test_lif_colour_is_stored_blue_first(path):
    (picture,) = read_pictures(
        write_lif(path, [("a", "YXS", bgr := drawn(6, 8, 3, dtype="uint8"))])
    )
    np.testing.assert_array_equal(picture.pixels, np.moveaxis(bgr, 2, 0)[::-1])


def test_lif_scans_without_a_plane_are_named_and_the_rest_is_read(path):
    images = [("side", "ZX", PLANE), ("same", "YX", PLANE), ("same", "YX", PLANE + 1)]
    pictures = list(read_pictures(write_lif(path, [*images, ("hues", "LYX", drawn(3, 6, 8))])))
    np.testing.assert_array_equal([p.pixels[0] for p in pictures], [PLANE, PLANE + 1])
    notes = " ".join(pictures[0].notes)
    assert "“side” was left out. It is an XZ" in notes
    assert "“hues” was left out. It is a spectral" in notes


def test_lif_tiles_are_not_counted_beside_their_merged_copy(path):
    tiles = ("TileScan 1/B/2/R1", "MYX", drawn(2, 6, 8), [(0, 0), (6, 0)])
    alone = list(read_pictures(write_lif(path, [tiles])))
    assert [(p.well, p.site) for p in alone] == [("B02", 1), ("B02", 2)]
    write_lif(path, [tiles, ("TileScan 1/B/2/R1_Merged", "YX", merged := drawn(6, 14))])
    np.testing.assert_array_equal(pixels_of(path), [[merged]])


@pytest.mark.parametrize("direction", [1, -1])
def test_overlapping_lif_tiles_show_each_pixel_once(path, direction):
    whole, corners = drawn(18, 36), [(x, y) for y in (0, 8) for x in (0, 16)]
    tiles = np.array([whole[y : y + 10, x : x + 20] for x, y in corners])
    places = [(direction * x, y) for x, y in corners]
    pictures = list(read_pictures(write_lif(path, [("Scan", "MYX", tiles, places)])))
    a, b, c, d = (picture.pixels[0] for picture in pictures)
    np.testing.assert_array_equal(np.block([[a, b], [c, d]]), whole[1:-1, 2:-2])
    assert "middle 80%" in pictures[0].notes[0]


def test_lif_tiles_that_lie_apart_stay_whole(path):
    write_lif(path, [("Scan", "MYX", tiles := drawn(2, 6, 8), [(0, 0), (3, 40)])])
    np.testing.assert_array_equal(pixels_of(path), tiles[:, None])


@pytest.mark.parametrize("places", [[], [(0, 0), (1, 1)]])
def test_lif_tiles_that_cannot_be_trimmed_are_refused(path, places):
    with pytest.raises(InputError, match="Merge the tiles"):
        pixels_of(write_lif(path, [("Scan", "MYX", drawn(2, 6, 8), places)]))


def test_an_oif_is_read_with_its_folder(tmp_path):
    path = write_oif(tmp_path / "a [1].oif", tzc := drawn(2, 3, 2, 6, 8))
    assert [field.name for field in group_fields(find_files([tmp_path])).fields] == [path.name]
    np.testing.assert_array_equal(pixels_of(path), tzc.max(axis=1))
    (tmp_path / "a [1].oif.files/s_C002Z002T001.tif").unlink()
    with pytest.raises(InputError, match="incomplete"):
        pixels_of(path)
    with pytest.raises(InputError, match=r"'b\.oif\.files', which is missing"):
        pixels_of(path.rename(tmp_path / "b.oif"))


@pytest.mark.parametrize(
    ("version", "options"), [(2, {}), (3, {"chunks": (1, 1, 3, 4), "shards": (1, 2, 6, 8)})]
)
def test_a_zarr_image(path, version, options):
    _, later = read_pictures(write_zarr(path, tc := drawn(2, 2, 6, 8), "tcyx", version, **options))
    np.testing.assert_array_equal(later.pixels, tc[1])
    assert (later.seconds, later.pixel_size_um) == (120, 0.5)
    assert not any("chunks" in note for note in later.notes)


def test_a_converted_files_series_are_positions(path):
    describe_zarr(path, {"bioformats2raw.layout": 3})
    for number in range(2):
        write_zarr(path / str(number), PLANE + number, "yx")
    np.testing.assert_array_equal(pixels_of(path), [[PLANE], [PLANE + 1]])


def test_a_zarr_folder_is_one_field_whatever_its_name(tmp_path):
    write_zarr(tmp_path / "run/converted", PLANE, "yx")
    for given, name in ((tmp_path, "run/converted"), (tmp_path / "run/converted", "converted")):
        (field,) = group_fields(find_files([given])).fields
        assert field.name == name
    (tmp_path / "run/converted/0/link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="holds links"):
        field_digest(field)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"compressor": {"id": "base64"}}, InputError, "'base64' is not supported"),
        ({"shape": [1, 60_000, 60_000]}, TooLargeError, "limit"),
        ({"shape": [900_000, 6, 8]}, InputError, "incomplete"),
        ({"chunks": [1, 60_000, 60_000]}, TooLargeError, "too large"),
    ],
)
def test_a_zarrs_claims_are_checked_before_decoding(path, change, error, cause):
    header = write_zarr(path, PLANE[None], "zyx") / "0/.zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | change))
    with pytest.raises(error, match=cause):
        pixels_of(path)


@pytest.mark.parametrize(
    ("version", "options"),
    [
        (2, {"compressors": {"id": "blosc"}}),
        (2, {"compressors": {"id": "zstd"}}),
        (3, {"compressors": BloscCodec()}),
        (3, {"compressors": BloscCodec(), "shards": (256, 256)}),
    ],
)
def test_a_zarr_chunk_that_is_cut_short_is_refused(path, version, options):
    write_zarr(path, drawn(256, 256) % 300, "yx", version, chunks=(256, 256), **options)
    content = (chunk := path / ("0/0.0" if version == 2 else "0/c/0/0")).read_bytes()
    for length in (0, 17, len(content) // 2, len(content) - 3):
        chunk.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged"):
            pixels_of(path)


def test_absent_zarr_chunks_are_reported(path):
    (write_zarr(path, PLANE, "yx", chunks=(3, 8)) / "0/1.0").unlink()
    assert "read as blank" in next(read_pictures(path)).notes[0]


def test_zarr_without_its_extra_says_what_to_install(path, monkeypatch):
    write_zarr(path, PLANE, "yx")
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(InputError, match=r"celltally\[zarr\]"):
        pixels_of(path)


def test_an_ome_tiffs_plate_gives_wells(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(PLANE)
        writer.write(PLANE)
    wells = "".join(
        f'<Well Row="1" Column="{n}"><WellSample><ImageRef ID="Image:{n}"/></WellSample></Well>'
        for n in range(2)
    )
    text = tifffile.tiffcomment(path).replace("<Image ", f"<Plate>{wells}</Plate><Image ", 1)
    tifffile.tiffcomment(path, text)
    assert [picture.well for picture in read_pictures(path)] == ["B01", "B02"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["B2", "run_B02_0001", "WellC3#1"], [("B02", 1), ("B02", 2), ("C03", 1)]),
        (["A1-Site_3"], [("A01", 4)]),
        (["P1", "P2"], None),
        (["Pos0", "Pos1"], None),
        (["A1", "control"], None),
        (["A1", None], None),
    ],
)
def test_positions_names_give_wells_only_if_all_do(names, expected):
    assert places(names) == (expected or [(None, None)] * len(names))


def test_files_that_hold_their_own_channels_are_not_joined_by_name(tmp_path):
    for name in ("wt_DAPI_GFP.czi", "wt_DAPI_mCherry.czi"):
        (tmp_path / name).touch()
    assert len(group_fields(find_files([tmp_path])).fields) == 2
