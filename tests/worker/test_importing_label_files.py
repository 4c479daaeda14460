import json

import pytest
import tifffile
from sqlalchemy import update

from celltally.db.tables import Image
from celltally.services.installation import open_installation
from tests.databases import settings_for
from tests.lab import Lab, fields


def labelled(lab):
    return {cell["cell"]: cell["stage"] for cell in lab.cells() if cell["source"] == "human"}


def told(report, kind):
    return [note["message"] for note in report["notes"] if note["kind"] == kind]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def point(cell, label="dead"):
    return f"x,y,label\n{cell['x']},{cell['y']},{label}"


def markers(image, cell):
    x, y = (round(float(cell[axis])) for axis in "xy")
    return (
        f"<CellCounter_Marker_File><Image_Properties><Image_Filename>{image}</Image_Filename>"
        "</Image_Properties><Marker_Data><Marker_Type><Type>1</Type><Name>dead</Name><Marker>"
        f"<MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY></Marker></Marker_Type></Marker_Data>"
        "</CellCounter_Marker_File>"
    )


def test_a_folder_of_files_is_matched_by_name_and_never_guessed(lab, tmp_path):
    a, b, c, d = {cell["image"]: cell for cell in lab.cells() if cell["on_border"] == "0"}.values()
    files = {
        "B02_s1.tif.csv": point(a),
        "B02_s2/Results.csv": point(b),
        "B03_s1_points.txt": point(c),
        "any.xml": markers("MAX_B03_s2.tif", d),
        "other.csv": point(lab.cells()[5]),
        "notes.txt": "counted on Monday",
    }
    report = lab.import_(labels=write(tmp_path / "labels", files))
    assert labelled(lab) == {cell["cell"]: "dead" for cell in (a, b, c, d)}
    assert ["names no image" in miss for miss in told(report, "unmatched")] == [True]
    assert told(report, "failed") == []


@pytest.mark.parametrize("copies", [500, 501])
def test_very_many_detections_are_labels_only_on_a_persons_word(lab, tmp_path, copies):
    cell = lab.cells()[0]
    centre = {"type": "Point", "coordinates": [float(cell[axis]) for axis in "xy"]}
    properties = {"objectType": "detection", "classification": {"name": "dead"}}
    feature = {"type": "Feature", "geometry": centre, "properties": properties}
    labels = write(tmp_path / "labels", {"B02_s1.geojson": json.dumps([feature] * copies)})
    report = lab.import_(labels=labels)
    if copies > 500:
        assert (labelled(lab), "--detection-labels" in told(report, "failed")[0]) == ({}, True)
        lab.import_(labels=labels, detection_labels=True)
    assert labelled(lab) == {cell["cell"]: "dead"}


def test_two_files_that_disagree_label_nothing(lab, tmp_path):
    cell = lab.cells()[0]
    files = {"B02_s1.csv": point(cell), "B02_s1.txt": point(cell, "live")}
    report = lab.import_(labels=write(tmp_path / "labels", files))
    assert (labelled(lab), len(told(report, "unmatched"))) == ({}, 2)


def test_two_plates_files_do_not_land_on_one_image(lab, tmp_path):
    lines = (
        f"{p}/B02_s1.tif,{c['x']},{c['y']},dead" for p, c in zip("ab", lab.cells(), strict=False)
    )
    write(tmp_path, {"l.csv": "\n".join(["image,x,y,label", *lines])})
    assert "several folders" in told(lab.import_(labels=tmp_path / "l.csv"), "unmatched")[0]
    assert labelled(lab) == {}


def test_nor_do_two_plates_files_of_labels(lab, tmp_path):
    files = {
        f"{plate}/B02_s1.csv": point(cell) for plate, cell in zip("ab", lab.cells(), strict=False)
    }
    report = lab.import_(labels=write(tmp_path / "labels", files))
    assert (labelled(lab), len(told(report, "unmatched"))) == ({}, 2)


def test_an_outline_labels_its_cell_and_a_region_none(empty_lab, tmp_path):
    def box(x, y, half, name):
        ring = [
            [x - half, y - half],
            [x + half, y - half],
            [x + half, y + half],
            [x - half, y + half],
        ]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        properties = {"classification": {"name": name}}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    tifffile.imwrite(tmp_path / "a.tif", fields()[0].pixels[0])
    empty_lab.import_(tmp_path / "a.tif")
    cell = next(cell for cell in empty_lab.cells() if cell["on_border"] == "0")
    x, y = float(cell["x"]), float(cell["y"])
    write(tmp_path, {"x.json": json.dumps([box(x, y, 9, "dead"), box(x, y, 200, "tissue")])})
    (miss,) = told(empty_lab.import_(labels=tmp_path / "x.json"), "unmatched")
    assert miss.startswith("Object 2") and "region" in miss
    assert labelled(empty_lab) == {cell["cell"]: "dead"}
    assert "tissue" not in [stage["name"] for stage in empty_lab.get()["stages"]]


@pytest.mark.parametrize(
    ("header", "size", "scale", "count", "why"),
    [
        ("Image,Centroid X µm,Centroid Y µm,Class", 0.5, 0.5, 2, None),
        ("Image,Centroid X µm,Centroid Y µm,Class", None, 0.5, 2, "micrometres"),
        ("Label,XM,YM,Class", 0.5, 0.5, 20, None),
        ("Label,XM,YM,Class", 0.5, 1, 20, None),
        ("Label,XM,YM,Class", 0.5, 1, 2, "does not say the unit"),
    ],
)
def test_micrometres_need_the_pixel_size(lab, tmp_path, header, size, scale, count, why):
    with lab.site.database.write() as session:
        session.execute(update(Image).values(pixel_size_um=size))
    cells = lab.cells()[:count]
    lines = (f"{c['image']},{float(c['x']) * scale},{float(c['y']) * scale},dead" for c in cells)
    write(tmp_path, {"l.csv": "\n".join([header, *lines])})
    misses = told(lab.import_(labels=tmp_path / "l.csv"), "unmatched")
    assert labelled(lab) == ({} if why else {cell["cell"]: "dead" for cell in cells})
    assert [why in miss for miss in misses] == [True] * count * bool(why)


@pytest.fixture
def lab_of_tables(tmp_path):
    with open_installation(settings_for(tmp_path / "tables")) as site:
        yield Lab(site)


def test_a_real_training_set_labels_images_and_tables_alike(
    empty_lab, lab_of_tables, real_data, tmp_path
):
    files = real_data / "formats/files"
    tables = {
        name: (files / "annotations" / name).read_text() for name in ("Nuclei.csv", "Image.csv")
    }
    entries = "ImageNumber,ObjectNumber,Class\n1,40,early\n1,200,late\n1,999,late\n2,1,late"
    training_set = write(tmp_path / "run", tables | {"set.csv": entries}) / "set.csv"
    image = files / "tiff/AS_09125_050116030001_D03f00d0.tif"
    found = []
    for lab, path in ((empty_lab, image), (lab_of_tables, tmp_path / "run/Nuclei.csv")):
        misses = told(lab.import_(path, labels=training_set), "unmatched")
        assert [miss[:6] for miss in misses] == ["Line 4", "Line 5"]
        found.append({c["stage"]: c for c in lab.cells() if c["source"] == "human"})
    assert {s: c["mask_number"] for s, c in found[1].items()} == {"early": "40", "late": "200"}
    for stage, row in found[1].items():
        assert all(abs(float(found[0][stage][axis]) - float(row[axis])) < 3 for axis in "xy")


def crops(folder):
    field = fields()[0]
    inner = [c for c in field.centres.astype(int) if c.min() > 24 and c.max() < 488]
    for name, (x, y) in zip(("live/1.tif", "dead/1.tif", "stray.tif"), inner, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, field.pixels[0, y - 24 : y + 24, x - 24 : x + 24])
    return folder


def test_folders_are_labels_only_when_asked(empty_lab, tmp_path):
    empty_lab.import_(crops(tmp_path / "crops"), one_cell_per_image=True)
    assert labelled(empty_lab) == {}
    report = empty_lab.import_(tmp_path / "crops", folder_labels=True)
    stages = {
        cell["image"]: cell["stage"] for cell in empty_lab.cells() if cell["source"] == "human"
    }
    assert stages == {"live/1.tif": "live", "dead/1.tif": "dead"}
    assert "1 in no folder" in told(report, "note")[-1]


def test_the_stages_folders_may_be_named_one_by_one(empty_lab, tmp_path):
    empty_lab.import_(*sorted(crops(tmp_path / "crops").iterdir()), folder_labels=True)
    assert sorted(labelled(empty_lab).values()) == ["dead", "live"]
