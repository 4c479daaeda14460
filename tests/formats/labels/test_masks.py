from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.folders.listing import SourceFile
from celltally.formats.labels.masks import export_names, match_masks


def matched(files, images, kind="masks"):
    sources = [SourceFile(Path(name), name) for name in files]
    found = match_masks(sources, {i: [name] for i, name in enumerate(images)}, kind)
    return {images[i]: [file.name for file in files] for i, files in found.items()}


@pytest.mark.parametrize(
    "name",
    ["f_1.png", "F_1.TIFF", "f_1_cp_masks.png", "f_1_mask.tif", "f_1-labels.tif", "f_1_Cells.tiff",
     "f_1.tif_seg.tif", "x/f_1.tif", "out/x/f_1.tif"],
)  # fmt: skip
def test_a_mask_is_matched_by_its_images_stem(name):
    assert matched([name, "notes.txt"], ["x/f_1.tif", "x/f_10.tif", "x/f.tif"]) == {
        "x/f_1.tif": [name]
    }


def test_cells_and_nuclei_may_share_a_folder():
    files = ["a_Cells.tif", "a_Nuclei.tif"]
    assert matched(files, ["a.tif"]) == {"a.tif": ["a_Cells.tif"]}
    assert matched(files, ["a.tif"], "nucleus_masks") == {"a.tif": ["a_Nuclei.tif"]}


def test_folders_tell_images_of_one_name_apart():
    assert matched(["y/a.png", "a.png"], ["x/a.tif", "y/a.tif"]) == {"y/a.tif": ["y/a.png"]}


def test_masks_are_exported_under_their_images_stems():
    names = ["G1/c.1.png", "x/a.tif", "y/a.tif", "y/a.png", "film.ome.tif [t2]", "b.tif (2)"]
    assert list(export_names(dict(enumerate(names))).values()) == [
        *("c.1.tif", "x/a.tif", "y/a.tif", "y/a.png.tif", "film_t2.tif", "b_2.tif")
    ]


@given(st.lists(st.from_regex(r"[aA./\\:]{1,5}\.(tif|png)", fullmatch=True), unique=True))
def test_exported_names_differ_and_stay_in_their_folder(names):
    exported = export_names(dict(enumerate(names))).values()
    assert len({name.casefold() for name in exported}) == len(names)
    assert not [n for n in exported if ".." in n.split("/") or n.startswith("/") or "\\" in n]


@pytest.mark.parametrize("image", ["a.oif", "a.ome.zarr", "a.ome.btf", "a.flex"])
def test_every_readable_format_has_a_stem(image):
    assert matched(["a_mask.tif"], [image]) == {image: ["a_mask.tif"]}
    assert export_names({1: image}) == {1: "a.tif"}
