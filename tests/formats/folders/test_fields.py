import hashlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.folders.fields import (
    SourceFile,
    field_digest,
    find_files,
    group_fields,
    read_field,
)


def grouped(*names):
    """As uploads arrive: only the name says anything."""
    return group_fields(
        [SourceFile(Path(f"uploads/{n}/file"), name) for n, name in enumerate(names)]
    )


def files_of(grouping):
    return [[file.name for file in field.files] for field in grouping.fields]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def field_of(folder, images):
    for name, pixels in images.items():
        tifffile.imwrite(folder / name, pixels)
    (field,) = group_fields(find_files([folder])).fields
    return field


def flat(value, shape=(4, 6), dtype="uint16"):
    return np.full(shape, value, dtype)


def test_files_are_listed_once_in_natural_order(tmp_path):
    touch(tmp_path, "f10.tif", "f2.tif", "b/F1.tif", ".git/objects/x")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "again").symlink_to(tmp_path / "b")
    names = [file.name for file in find_files([tmp_path, tmp_path / "f2.tif", tmp_path / "b"])]
    assert names == [".git/", "b/F1.tif", "f2.tif", "f10.tif"]


def test_a_lone_file_has_its_bare_name(tmp_path):
    touch(tmp_path, "b/one.tif")
    assert find_files([tmp_path / "b/one.tif"]) == [SourceFile(tmp_path / "b/one.tif", "one.tif")]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match="typo: there is no such"):
        find_files([tmp_path / "typo"])


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES_PER_IMPORT", 2)
    touch(tmp_path, "a", "b", "c")
    with pytest.raises(TooLargeError):
        find_files([tmp_path])


@pytest.mark.parametrize(
    "names",
    [
        ["a_w1.tif", "a_W2.TIF"],
        ["a_w2.tif", "a_w10.tif"],
        ["a_w1DAPI_s1.tif", "a_w2FITC_s1.tif"],
        ["a_w1.tif", "a_w2 GFP.tif"],
        ["ctrl_rep1_DAPI.tif", "ctrl_rep1_gfp.tif"],
        ["ctrl Hoechst.png", "ctrl GFP.png"],
        ["ctrl_DAPI_1.tif", "ctrl_GFP_1.tif"],
        ["DAPI_1.tif", "GFP_1.tif"],
        ["1_GFP.tif", "1_mCherry.tif"],
        ["GFP_DAPI.tif", "GFP_red.tif"],
        ["one/DAPI.tif", "one/GFP.tif"],
        ["DAPI/one.tif", "GFP/one.tif"],
        ["run/Hoechst/B02/one.tif", "run/GFP/B02/one.tif"],
        ["DAPI/a_DAPI.tif", "GFP/a_GFP.tif"],
        ["a_ch00.tif", "a_ch01.tif"],
        ["a_w1_DAPI.tif", "a_w2_GFP.tif"],
        ["a_w1_001.tif", "a_w2_001.tif"],
        ["a_z1_DAPI.tif", "a_z2_DAPI.tif", "a_z1_GFP.tif", "a_z2_GFP.tif"],
        ["a_z01.tif", "a_z02.tif"],
        ["r01c01f01p01-ch1sk1fk1fl1.tiff", "r01c01f01p01-ch2sk1fk1fl1.tiff"],
        ["P_D08_T0001F004L01A01Z01C01.tif", "P_D08_T0001F004L01A02Z01C02.tif"],
        ["A - 1(wv UV - DAPI time 2 - 26ms).tif", "A - 1(wv Blue - FITC time 2 - 90ms).tif"],
        ["A_01_f2_c1_xUV_mDAPI.tif", "A_01_f2_c2_xBlue_mFITC.tif"],
        ["P_D03f00d0.TIF", "P_D03f00d1.TIF"],
        ["A1_01_1_1_DAPI_001.tif", "A1_01_2_1_GFP_001.tif"],
        ["ZStep_1/P_B02_s1.tif", "ZStep_2/P_B02_s1.tif"],
    ],
)
def test_channel_files_make_one_field(names):
    grouping = grouped(*reversed(names))
    assert files_of(grouping) == [names]
    assert grouping.fields[0].name == names[0]


@pytest.mark.parametrize(
    "names",
    [
        ["a/x_w1.tif", "b/x_w2.tif"],
        ["x.png", "x.tif"],
        ["x_w1_ctrl.tif", "x_w1_drug.tif"],
        ["KO_DAPI.tif", "WT_GFP.tif"],
        ["green/1.jpg", "red/1.jpg"],
        ["GFP/1.tif", "mCherry/1.tif"],
        ["x_w1_t1.tif", "x_w1_t2.tif"],
        ["r01c01f01p01-ch1sk1fk1fl1.tiff", "r01c01f01p01-ch1sk2fk1fl1.tiff"],
        ["G1_c00_r01.tif", "G1_c01_r01.tif"],
    ],
)
def test_other_files_stay_apart(names):
    assert files_of(grouped(*names)) == [[name] for name in names]


@pytest.mark.parametrize(
    ("name", "pattern"), [("{}_{}.tif", "{channel}_*"), ("HeLa 2-{} a{}.png", "* *-{channel} *")]
)
def test_proteins_that_may_be_cell_lines_are_joined_only_by_the_advised_pattern(name, pattern):
    pairs = [[name.format(protein, n) for protein in ("GFP", "mCherry")] for n in (1, 2)]
    files = [SourceFile(Path(each), each) for pair in pairs for each in pair]
    refused = group_fields(files)
    assert refused.fields == []
    assert [f"pattern {pattern}." in why for _, why in refused.problems] == [True, True]
    assert files_of(group_fields(files, pattern)) == pairs


@pytest.mark.parametrize(
    ("channels", "lacking", "cause"),
    [
        (["w1", "w2"], ["w2"], "channel W1 is missing"),
        (["DAPI", "GFP", "Cy5"], ["DAPI", "Cy5"], "channel GFP is missing"),
    ],
)
def test_a_missing_file_is_a_problem(channels, lacking, cause):
    grouping = grouped(*(f"a_{c}.tif" for c in channels), *(f"b_{c}.tif" for c in lacking))
    assert [len(field.files) for field in grouping.fields] == [len(channels)]
    ((name, reason),) = grouping.problems
    assert (name, cause in reason) == (f"b_{lacking[0]}.tif", True)


def test_stacks_may_differ_in_depth_but_their_channels_may_not():
    deep, shallow = (
        [f"{f}_z{z}_ch{c}.tif" for c in (0, 1) for z in range(n)] for f, n in (("a", 3), ("b", 2))
    )
    assert files_of(grouped(*deep, *shallow)) == [deep, shallow]
    assert grouped(*deep[:-1]).problems == [(deep[0], "The file for a z plane is missing.")]


def test_one_field_with_an_extra_channel_does_not_fault_the_rest():
    grouping = grouped(*(f"{f}_w{c}.tif" for f in "abc" for c in (1, 2)), "c_w3.tif")
    assert (len(grouping.fields), grouping.problems) == (3, [])


def test_two_files_for_one_channel_are_a_problem():
    grouping = grouped("a_w1.tif", "a_w1.png", "a_w2.tif")
    assert (grouping.fields, len(grouping.problems)) == ([], 1)


def test_what_is_no_image_is_skipped():
    others = [".DS_Store", "._a_GFP.tif", "__MACOSX/b.tif", "Thumbs.db", "notes.txt", "map.csv"]
    others += ["a_thumb.tif", "a_merge.tif", "a_cp_masks.png", "S_Plate_D_p00_0_H12f03d1.TIF"]
    grouping = grouped("a_DAPI.tif", "a_GFP.tif", *others)
    assert sorted(name for name, _ in grouping.skipped) == sorted(others)
    assert (files_of(grouping), grouping.problems) == ([["a_DAPI.tif", "a_GFP.tif"]], [])


def test_plates_with_the_same_file_names_stay_apart(tmp_path):
    names = [f"{plate}/Images/Exp_B02_s1_w{c}.tif" for plate in ("one", "two") for c in (1, 2)]
    touch(tmp_path, *names)
    for paths in ([tmp_path], [tmp_path / "one/Images", tmp_path / "two/Images"]):
        fields = group_fields(find_files(paths)).fields
        assert [(f.plate, f.well, len(f.files)) for f in fields] == [
            ("one/Exp", "B02", 2),
            ("two/Exp", "B02", 2),
        ]


PIECES = [
    "a",
    "B02",
    "_",
    "-",
    " ",
    "/",
    "w1",
    "w2",
    "s1",
    "DAPI",
    "GFP",
    "ch0",
    "z1",
    "merge",
    "²",
]


@given(st.data())
def test_no_file_is_lost_and_order_does_not_matter(data):
    stems = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
    name = st.tuples(stems, st.sampled_from([".tif", ".czi", ".txt"])).map("".join)
    names = data.draw(st.lists(name, unique=True, max_size=30))
    grouping = grouped(*names)
    assert files_of(grouped(*data.draw(st.permutations(names)))) == files_of(grouping)
    used = [name for files in files_of(grouping) for name in files]
    remarks = grouping.skipped + grouping.problems
    assert sorted(used + [name for name, _ in remarks]) == sorted(names)


def test_channels_are_joined_in_order_without_losing_depth(tmp_path):
    field = field_of(tmp_path, {"a_GFP.tif": flat(4000), "a_DAPI.tif": flat(7, dtype="uint8")})
    (picture,) = read_field(field)
    assert picture.pixels[:, 0, 0].tolist() == [7, 4000]
    assert picture.channel_names == field.channel_names == ("DAPI", "GFP")


def test_z_planes_in_separate_files_are_projected(tmp_path):
    planes = {(0, 0): 1, (1, 0): 5, (0, 1): 9, (1, 1): 2}
    field = field_of(tmp_path, {f"a_z{z}_ch0{c}.tif": flat(v) for (z, c), v in planes.items()})
    (picture,) = read_field(field)
    assert picture.pixels[:, 0, 0].tolist() == [5, 9]
    assert "maximum projection" in picture.notes[0]


def test_channels_saved_in_false_colour_are_one_channel_each(tmp_path):
    blue, green = (flat(colour, (4, 6, 3), "uint8") for colour in ((0, 0, 80), (0, 30, 0)))
    (picture,) = read_field(field_of(tmp_path, {"a_DAPI.tif": blue, "a_GFP.tif": green}))
    assert (picture.pixels[:, 0, 0].tolist(), picture.colour) == ([80, 30], False)


def test_time_points_of_channel_files_are_paired(tmp_path):
    for channel, times in ((1, [1, 2]), (2, [3, 4])):
        stack = np.array([flat(value) for value in times])
        tifffile.imwrite(tmp_path / f"a_w{channel}.tif", stack, metadata={"axes": "TYX"})
    pictures = read_field(field_of(tmp_path, {}))
    assert {p.part: p.pixels[:, 0, 0].tolist() for p in pictures} == {"t1": [1, 3], "t2": [2, 4]}
    with pytest.raises(InputError, match=r"^a_w2\.tif: Its positions or time points differ"):
        list(read_field(field_of(tmp_path, {"a_w2.tif": flat(1)})))


def test_errors_name_the_file_at_fault(tmp_path):
    field = field_of(tmp_path, {"a_w1.tif": flat(1), "a_w2.tif": flat(1, (5, 6))})
    with pytest.raises(InputError, match=r"^a_w2\.tif: It is 6 × 5 pixels, but a_w1\.tif is 6 × 4"):
        list(read_field(field))
    (tmp_path / "a_w2.tif").write_bytes(b"")
    with pytest.raises(InputError, match=r"^a_w2\.tif: The file is empty"):
        list(read_field(field))


def test_the_digest_covers_every_files_bytes(tmp_path):
    field = field_of(tmp_path, {"a_w1.tif": flat(1), "a_w2.tif": flat(2)})
    content = b"".join(file.path.read_bytes() for file in field.files)
    assert field_digest(field) == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("granulocytes", 1200),
        ("red-cells", 150),
        ("cell-cycle", 2010),
        ("pap-smear", 917),
        ("nuclei", 100),
    ],
)
def test_real_crops_and_fields_have_no_well(real_data, name, count):
    grouping = group_fields(find_files([real_data / "data" / name / "images"]))
    assert (len(grouping.fields), grouping.skipped, grouping.problems) == (count, [], [])
    assert {(f.well, f.channel_names) for f in grouping.fields} == {(None, ())}


@pytest.mark.parametrize(
    ("folder", "count", "first", "channels"),
    [
        ("data/translocation-plate", 26, ("A01", 1), ("w1", "w2")),
        ("formats/files/plate_imagexpress", 2, ("E07", 1), ("FITC_05", "FITC_05-2")),
        ("formats/files/plate_operetta", 2, ("C03", 1), ("1",)),
        ("formats/files/plate_yokogawa", 2, ("D08", 1), ("C1", "C2")),
    ],
)
def test_real_plates(real_data, folder, count, first, channels):
    grouping = group_fields(find_files([real_data / folder]))
    assert (len(grouping.fields), grouping.problems) == (count, [])
    field = grouping.fields[0]
    assert (field.well, field.site) == first
    assert [picture.channel_names for picture in read_field(field)] == [channels]
