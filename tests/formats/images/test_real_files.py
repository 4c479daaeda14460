"""Every real image file, against what two other readers found in it."""

import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from nd2 import ND2File

from celltally.cli.results import inspect
from celltally.errors import InputError, TooLargeError
from celltally.formats.folders.fields import find_files, group_fields, read_field
from celltally.formats.images.pictures import read_mask, read_pictures

NO_PLANE = {"xz-example.lif": "XZ scan", "LeicaLASX_wavelength-sweep_example.lif": "spectral scan"}


@pytest.fixture(scope="module")
def real_files(real_data):
    entries = json.loads((real_data / "formats/expected.json").read_text("utf-8"))["files"]
    return {real_data / "formats/files" / name: e for name, e in entries.items() if "width" in e}


@pytest.fixture(scope="module")
def named(real_files):
    return {path.name: path for path in real_files}


def test_inspect_tells_what_each_holds(real_files):
    assert len(real_files) > 50
    for path, entry in real_files.items():
        found = json.loads(CliRunner().invoke(inspect, [str(path), "--json"]).stdout)
        assert found.pop("channel_means")[0] == pytest.approx(entry["mean_c0"], abs=1e-3), path
        size = entry["pixel_size_um"]
        assert found.pop("pixel_size_um") == (size and pytest.approx(size, rel=1e-4)), path
        assert ("cannot_be_imported" in found) == (path.name in NO_PLANE), path
        found.pop("cannot_be_imported", None)
        assert found == {key: entry[key] for key in found}, path


def test_each_gives_its_fields_or_the_reason(real_files):
    for path, entry in real_files.items():
        if path.name in NO_PLANE:
            with pytest.raises(InputError, match=NO_PLANE[path.name]):
                list(read_pictures(path))
        else:
            check_pictures(path, entry)


def check_pictures(path, entry):
    pictures = list(read_pictures(path, z=1))
    assert len(pictures) == (entry["role"] != "part") * entry["series"] * entry["t"], path
    if pictures and entry.get("samples_per_channel", 1) == 1:
        shown = entry.get("mean_red_as_displayed", entry["mean_c0"])
        assert pictures[0].pixels[0].mean() == pytest.approx(shown, abs=0.01), path
    assert all(p.pixels.shape[1:] == (entry["height"], entry["width"]) for p in pictures), path
    if entry["role"] == "mask":
        ids = np.unique(read_mask(path))
        assert (len(ids) - 1, ids[-1]) == (entry["objects"], entry["max_label"])


def test_the_whole_folder_holds_each_image_once(real_data, real_files):
    grouping = group_fields(find_files([real_data / "formats/files"]))
    assert grouping.problems == []
    taken = [file.path for field in grouping.fields for file in field.files]
    wanted = {
        p for p, e in real_files.items() if e["role"] == "image" and "skip_on_import" not in e
    }
    assert len(taken) == len(set(taken))
    assert {p for p in taken if real_files[p]["role"] == "image"} == wanted
    parts = [field for field in grouping.fields if "multifile" in field.name]
    assert sum(len(list(read_field(field))) for field in parts) == 1


def test_a_wrong_extension_does_not_matter(named, tmp_path):
    for name in ("mosaic_test.czi", "example-zstack.nd2", "test.oib", "hopper.bmp"):
        (right,) = read_pictures(named[name])
        for ending in ("tif", "oif", "lif"):
            (found,) = read_pictures(shutil.copyfile(named[name], tmp_path / f"a.{ending}"))
            np.testing.assert_array_equal(found.pixels, right.pixels)


def wide(text):
    return text.encode("utf-16-le")


@pytest.mark.parametrize(
    ("name", "true", "claimed"),
    [
        ("mosaic_test.czi", struct.pack("<ifi", 624, 0, 624), struct.pack("<ifi", 10**9, 0, 10**9)),
        (
            "example-zstack.nd2",
            wide("uiHeight\0") + b"\x80\0\0\0",
            wide("uiHeight\0") + b"\0\0\0\x40",
        ),
        ("test.oib", b"\x01\x01\x03\0\x01\0\0\0\0\x01\0\0", b"\x01\x01\x04\0\x01\0\0\0\0\0\0\x40"),
    ],
    ids=["czi", "nd2", "oib"],
)
def test_a_huge_claim_is_refused_from_the_header(named, tmp_path, name, true, claimed):
    (tmp_path / name).write_bytes(named[name].read_bytes().replace(true, claimed))
    with pytest.raises(TooLargeError, match="limit"):
        list(read_pictures(tmp_path / name))


def test_an_oib_whose_sectors_lead_in_a_circle_is_refused(named, tmp_path):
    content = bytearray(named["test.oib"].read_bytes())
    (directory,) = struct.unpack_from("<I", content, 48)
    size = 2 ** content[30]
    (table,) = struct.unpack_from("<I", content, 76 + 4 * (directory // (size // 4)))
    struct.pack_into("<I", content, size * (table + 1) + 4 * (directory % (size // 4)), directory)
    (tmp_path / "a.oib").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        list(read_pictures(tmp_path / "a.oib"))


def test_an_nd2_frame_that_is_absent_is_not_read_as_black(named, tmp_path):
    content = named["example-zstack.nd2"].read_bytes().replace(b"DataSeq|4!", b"DataSeq|3!")
    (tmp_path / "a.nd2").write_bytes(content)
    with pytest.raises(InputError, match="incomplete"):
        list(read_pictures(tmp_path / "a.nd2"))


def with_loops(monkeypatch, *loops):
    """No real sample has positions, so the 11 frames of a z stack stand in for other loops."""
    points = [SimpleNamespace(name=f"run_B0{n + 2}_0000") for n in range(2)]
    about = SimpleNamespace(points=points)
    listed = [SimpleNamespace(type=kind, count=count, parameters=about) for kind, count in loops]
    monkeypatch.setattr(ND2File, "experiment", listed)


def test_nd2_positions_are_wells_and_a_stopped_run_keeps_what_is_whole(named, monkeypatch):
    with ND2File(path := named["example-zstack.nd2"]) as nd2:
        frames = nd2.asarray()
    with_loops(monkeypatch, ("TimeLoop", 4), ("XYPosLoop", 2), ("ZStackLoop", 2))
    pictures = list(read_pictures(path, z=2))
    assert [(p.well, p.time) for p in pictures] == [
        *(("B02", time) for time in (1, 2, 3)),
        *(("B03", time) for time in (1, 2)),
    ]
    np.testing.assert_array_equal([p.pixels[0] for p in pictures], frames[[1, 5, 9, 3, 7]])
    assert "stopped" in pictures[0].notes[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not keep to the memory cap")
def test_damaged_copies_are_read_or_refused_within_2_gb(real_files, tmp_path):
    files = [p for p, e in real_files.items() if p.is_file() and e["width"] * e["height"] < 1.1e6]
    script = Path(__file__).with_name("damaging.py")
    done = subprocess.run(
        [sys.executable, script, tmp_path, "12", *files],
        capture_output=True,
        check=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    report = json.loads(done.stdout)
    assert report["faults"] == []
    assert report["refused"] > 3 * len(files)
