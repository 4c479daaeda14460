"""What is exported is imported again unchanged, and predictions never come back as labels."""

import io
import json
from zipfile import ZipFile

import numpy as np
import PIL.Image
import pytest
import tifffile
from roifile import ImagejRoi
from skimage.draw import polygon2mask

from celltally.services.installation import open_installation
from tests.databases import copy_installation, settings_for
from tests.lab import API, Lab, fields, rows, squares, write_image, write_mask

TOP, MIDDLE = "=cycle: 1/2", "con"
STAGES = {TOP: None, MIDDLE: TOP, 'a\\b "ü", 50%41 🙂.': MIDDLE, "12-3": MIDDLE, "..": None}
LEAVES = list(STAGES)[2:]


def odd_shapes():
    """Squares, a ring round another cell, a cell in two pieces and a cell of one pixel."""
    mask = squares(range(1, 25))
    mask[100:140, 100:140], mask[110:130, 110:130], mask[114:126, 114:126] = 31, 0, 32
    mask[200:210, 200:210] = mask[200:210, 230:240] = 33
    mask[300, 300] = 34
    return mask


def new_lab(folder, source=None):
    data = copy_installation(source, folder) if source else folder
    with open_installation(settings_for(data)) as site:
        yield Lab(site)


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    for lab in new_lab(folder / "data"):
        lab.import_(write_image(folder), masks=write_mask(folder, odd_shapes()))
    return folder / "data"


@pytest.fixture(scope="module")
def source(unlabelled, tmp_path_factory):
    for lab in new_lab(tmp_path_factory.mktemp("source") / "data", unlabelled):
        stages = [{"name": name, "parent": parent} for name, parent in STAGES.items()]
        lab.call("PUT", "/stages", json={"stages": stages})
        lab.label(lab.cells()[-15:], lambda cell: LEAVES[int(cell["cell"]) % 3])
        lab.work()
        assert {cell["source"] for cell in lab.cells()} - {"human", "none"}
        yield lab


@pytest.fixture
def target(unlabelled, tmp_path):
    yield from new_lab(tmp_path / "target", unlabelled)


def labelled(lab, key="mask_number"):
    return {cell[key]: cell["stage"] for cell in lab.cells() if cell["source"] == "human"}


def parents(lab):
    return {s["name"]: s["parent"] for s in lab.get()["stages"] if s["name"] != "not a cell"}


def saved(lab, name, folder, **params):
    (folder / name).write_bytes(lab.call("GET", f"/{name}", params=params).content)
    return folder / name


def unpacked(lab, name, folder, **params):
    with ZipFile(saved(lab, name, folder, **params)) as archive:
        archive.extractall(folder / "out")
    return folder / "out"


def problems(report):
    return [note for note in report["notes"] if note["kind"] in ("failed", "unmatched")]


@pytest.mark.parametrize(
    ("name", "fetch"),
    [("labels.csv", saved), ("qupath.zip", saved), ("qupath.zip", unpacked),
     ("rois.zip", saved), ("rois.zip", unpacked)],
)  # fmt: skip
def test_labels_and_their_parents_come_back(source, target, tmp_path, name, fetch):
    assert problems(target.import_(labels=fetch(source, name, tmp_path))) == []
    assert labelled(target) == labelled(source)
    assert parents(target) == STAGES


@pytest.mark.parametrize("name", ["cells.csv", "features.csv"])
def test_the_tables_of_cells_give_only_peoples_labels(source, target, tmp_path, name):
    report = target.import_(labels=saved(source, name, tmp_path))
    assert labelled(target) == labelled(source)
    assert parents(target) == STAGES
    assert "13 with a model's prediction" in report["notes"][-1]["message"]


@pytest.mark.parametrize("name", ["masks/img_cp_masks.png", "masks/mask2d.tif"])
def test_real_masks_keep_their_objects_in_and_out(empty_lab, real_data, tmp_path, name):
    facts = json.loads((real_data / "formats/expected.json").read_bytes())["files"][name]
    path = real_data / "formats/files" / name
    mask = np.asarray(PIL.Image.open(io.BytesIO(path.read_bytes())))
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / f"a{path.suffix}").write_bytes(path.read_bytes())
    picture = write_mask(tmp_path, (100 + 900 * (mask > 0)).astype(np.uint16), folder="images")
    empty_lab.import_(picture, masks=tmp_path / "given")
    numbers = [int(cell["mask_number"]) for cell in empty_lab.cells()]
    assert (len(numbers), max(numbers)) == (facts["objects"], facts["max_label"])
    assert np.array_equal(
        tifffile.imread(unpacked(empty_lab, "masks.zip", tmp_path) / "a.tif"), mask
    )


def test_parquet_holds_what_the_csv_does_and_comes_back(source, empty_lab, tmp_path):
    empty_lab.import_(saved(source, "features.parquet", tmp_path))
    before, after = (rows(lab.call("GET", "/features.csv").text) for lab in (source, empty_lab))
    same = ["image", "x", "y", "mask_number", *list(before[0])[14:]]
    assert [[row[name] for name in same] for row in after] == [
        [row[name] for name in same] for row in before
    ]
    assert labelled(empty_lab) == labelled(source)
    assert parents(empty_lab) == STAGES


def test_a_snapshot_gives_parquet_and_says_what_it_lacks(source, no_figures):
    live = source.call("GET", "/features.parquet").content
    source.post("/snapshots", name="one")
    source.work()
    assert source.call("GET", "/features.parquet?snapshot=one").content == live
    assert "holds no crops" in source.client.get(f"{API}/rois.zip?snapshot=one").text


def test_outlines_cover_exactly_their_cells_pixels(source, tmp_path):
    def covered(rings):
        masks = [polygon2mask((512, 512), np.array(ring)[:, ::-1] - 0.5) for ring in rings]
        return np.logical_xor.reduce(masks)

    features = json.loads((unpacked(source, "qupath.zip", tmp_path) / "a.geojson").read_bytes())
    rois = ImagejRoi.fromfile(unpacked(source, "rois.zip", tmp_path) / "a.zip")
    shapes = []
    for cell, feature, roi in zip(source.cells(), features["features"], rois, strict=True):
        geometry, own = feature["geometry"], odd_shapes() == int(cell["mask_number"])
        polygons = geometry["coordinates"]
        polygons = [polygons] if geometry["type"] == "Polygon" else polygons
        shapes.append([len(polygon) for polygon in polygons])
        assert np.array_equal(covered([ring for polygon in polygons for ring in polygon]), own)
        assert np.array_equal(covered(roi.coordinates(multi=True)), own)
        assert feature["properties"]["metadata"]["celltally source"] == cell["source"]
        assert roi.properties["celltally_source"] == cell["source"]
    assert shapes[-4:] == [[2], [1], [1, 1], [1]]


def test_crops_come_back_under_their_stages(empty_lab, tmp_path):
    channels = fields()[0].pixels[[0, 0]] // np.array([1, 2], np.uint16)[:, None, None]
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP µ"]}}
    metadata |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", channels, metadata=metadata)
    lab = empty_lab
    lab.import_(tmp_path / "a.ome.tif")
    lab.call(
        "PUT", "/stages", json={"stages": [{"name": n, "parent": p} for n, p in STAGES.items()]}
    )
    inner = [cell for cell in lab.cells() if cell["on_border"] == "0"]
    lab.label(inner[:9], lambda cell: LEAVES[int(cell["cell"]) % 3])
    lab.work()
    folder = unpacked(lab, "crops.zip", tmp_path)
    assert len(list(folder.glob("*/*.tif"))) == len(lab.cells())
    crop = tifffile.imread(next(folder.glob("*/labelled*.tif")))
    windows = np.lib.stride_tricks.sliding_window_view(channels[0], crop.shape[2], axis=1)
    top, left = np.argwhere((windows == crop[0, 0]).all(axis=2))[0]
    assert crop.dtype == channels.dtype
    assert np.array_equal(crop, channels[:, top : top + crop.shape[1], left : left + crop.shape[2]])
    for path in list(folder.glob("*/predicted*.tif"))[3:]:
        path.unlink()
    for other in new_lab(tmp_path / "other"):
        assert problems(other.import_(folder, folder_labels=True)) == []
        back = {name.rpartition("/")[2]: s for name, s in labelled(other, "image").items()}
        assert back == {f"labelled{id_}.tif": s for id_, s in labelled(lab, "cell").items()}
        assert parents(other) == STAGES
        assert [c["name"] for c in other.get("/channels")["channels"]] == ["DAPI", "GFP µ"]
    one = ZipFile(io.BytesIO(lab.call("GET", "/crops.zip", params={"stage": ".."}).content))
    assert len(one.namelist()) == sum(cell["stage"] == ".." for cell in lab.cells())
