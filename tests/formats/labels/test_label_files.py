import json
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from roifile import ROI_TYPE, ImagejRoi

from celltally.errors import InputError
from celltally.formats.archives import zip_stream
from celltally.formats.folders.listing import SourceFile, find_files
from celltally.formats.labels.analyst_tables import lookups_in
from celltally.formats.labels.imagej_names import stages_in
from celltally.formats.labels.label_files import read_label_file
from celltally.formats.labels.points import NO_STAGE, PREDICTED


def marks_at(path):
    ((_, marks),) = read_label_file(SourceFile(path, path.name), find_files([path.parent]))
    if isinstance(marks, InputError):
        raise marks
    return marks


def read(folder, content):
    (folder / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
    return marks_at(folder / "upload")


def plain(marks):
    return [(point.image, point.x, point.y, point.label) for point in marks.points]


@pytest.fixture
def real(real_data):
    listed = json.loads((real_data / "formats/expected.json").read_text(encoding="utf-8"))["files"]

    def of(role):
        found = {real_data / "formats/files" / n: f for n, f in listed.items() if f["role"] == role}
        assert found
        return found.items()

    return of


@pytest.mark.parametrize("role", ["cellcounter", "geojson", "cpa"])
def test_real_files_give_every_object_its_class(real, role):
    for path, facts in real(role):
        marks = marks_at(path)
        found = Counter(point.label.removeprefix("Type ") for point in marks.points)
        assert found + Counter({"(none)": marks.passed_over[NO_STAGE]}) == facts["classes"]


def test_real_rois_lie_where_imagej_shows_them(real, tmp_path):
    for path, facts in real("rois"):
        assert marks_at(path).passed_over[NO_STAGE] == facts["objects"]  # a program named them
        rois = ImagejRoi.fromfile(path)
        for roi in rois:
            roi.name = "dead"
        marks = read(tmp_path, roi_zip(rois))
        rings = [point.outline[0] + 0.5 for point in marks.points]
        assert [[*r.min(axis=0), *r.max(axis=0)] for r in rings] == facts["bounds_ltrb"]


def test_real_cellprofiler_tables_place_a_training_set(real, tmp_path):
    for path, facts in real("cpcsv"):
        (table,) = lookups_in(SourceFile(path, path.name))
        rows = sum(len(piece.rows) for piece in table.pieces({"ImageNumber": ["imagenumber"]}))
        assert (rows, len(table.headings)) == (facts["rows"], facts["columns"])
        (tmp_path / path.name).write_bytes(path.read_bytes())
    marks = read(tmp_path, "ImageNumber,ObjectNumber,Class\n1,289,late")
    header, *_, last = (tmp_path / "Nuclei.csv").read_text().splitlines()
    row = dict(zip(header.split(","), last.split(","), strict=True))
    place = float(row["Location_Center_X"]), float(row["Location_Center_Y"])
    ((image, *rest),) = plain(marks)
    assert image.endswith("AS_09125_050116030001_D03f00d0.tif")
    assert rest == [*place, "late"]


def roi_zip(rois):
    return b"".join(zip_stream((f"{n}.roi", roi.tobytes()) for n, roi in enumerate(rois)))


@pytest.mark.parametrize(
    ("table", "unit", "point"),
    [
        (" ,Label,Area,X,Y\n1,a.tif:dead-2,9,5,6\n2,a.tif:0012-0034,9,1,1", "unstated", "a.tif"),
        (" \tLabel\tXM\tYM\tClass\n1\ta\t5\t6\tdead", "unstated", "a"),
        ("Image,Object type,Classification,Parent,Centroid X µm,Centroid Y µm\n"
         "a.tif,Cell,dead,Tumor,5,6", "µm", "a.tif"),
        ("Image,Class,Parent,Centroid X px,Centroid Y px\na.tif,dead,Image,5,6", "px", "a.tif"),
        ("x\ty\tclass\tname\tcolor\n5\t6\tdead\t\t-1", "px", ""),
        ("X (µm),Y (µm),X,Y,Slice,Class\n1,1,5,6,1,dead", "px", ""),
        ("x_nm,y_nm,label\n5000,6000,dead", "µm", ""),
        ("x,y,label\nµm,µm,\n5,6,dead", "µm", ""),
        ("label,x,y,area\ndead,5,6,9", "unstated", ""),
        ("image,ImageNumber,ObjectNumber,x,y,class\na,1,1,5,6,dead", "px", "a"),
        (",x,y,label\n0,5,6,dead", "px", ""),
        ("x,y,stage,source\n5,6,dead,human\n1,1,dead,auto\n2,2,dead,Uncertain", "px", ""),
        ("x,y,class,celltally confidence\n5,6,dead,NaN\n1,1,dead,0.93", "px", ""),
        ("Label,X,Y\na.tif:dead-1,5,6\na.tif:dead (predicted)-2,1,1", "px", "a.tif"),
    ],
)  # fmt: skip
def test_other_programs_tables(tmp_path, table, unit, point):
    marks = read(tmp_path, table)
    assert (plain(marks), marks.unit) == ([(point, 5, 6, "dead")], unit)
    assert marks.points[0].parent is None


@pytest.mark.parametrize(
    ("names", "stages"),
    [
        (["0298-0252", "0001-0012-0034", "roi_1", "Cell 7", "001_001"], [""] * 5),
        (["G1", "G1-1", "G2", "G2-1-1"], ["G1", "G1", "G2", "G2"]),
        (["dead_1", "dead_2", "dead_3", "live_1"], ["dead", "dead", "dead", "live"]),
        (["type 1", "type 2", "type 3", "type 1-1"], ["type 1", "type 2", "type 3", "type 1"]),
    ],
)
def test_the_class_in_an_rois_name(names, stages):
    assert stages_in(names) == stages


def test_a_multi_point_roi_has_a_class_for_each_counter(tmp_path):
    roi = ImagejRoi.frompoints([[5, 6], [7, 8]])
    roi.roitype, roi.counters = ROI_TYPE.POINT, np.array([0, 2], np.uint8)
    assert plain(read(tmp_path, roi.tobytes())) == [
        ("", 5, 6, "Counter 0"),
        ("", 7, 8, "Counter 2"),
    ]


def test_geojson_of_old_and_new_qupaths(tmp_path):
    def feature(classification, **more):
        geometry = {"type": "MultiPoint", "coordinates": [[5.5, 6.5]]}
        properties = {"classification": classification, **more}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    predicted = feature({"name": "x"}, measurements=[{"name": "celltally confidence", "value": 1}])
    features = [feature({"names": ["Tumor", "Positive"]}), feature({"name": "é"}), predicted]
    marks = read(tmp_path, json.dumps(features))
    assert plain(marks) == [("", 5, 6, "Tumor: Positive"), ("", 5, 6, "é")]
    assert marks.passed_over[PREDICTED] == 1
    ours = {"celltally source": "human", "celltally stage": "é"}
    cells = [feature({"name": name}, objectType="cell", metadata=ours) for name in "éx"]
    cells += [feature({"name": "é"}, objectType=kind) for kind in ("cell", "annotation")]
    found = read(tmp_path, json.dumps(cells)).points
    assert [point.detected for point in found] == [False, True, True, False]


@pytest.mark.parametrize(
    ("table", "detected"),
    [
        ("Object type,Classification,Centroid X px,Centroid Y px\nCell,a,1,2", True),
        ("Object type,Classification,Centroid X px,Centroid Y px\nAnnotation,a,1,2", False),
        ("Name,Class,ROI,Centroid X px,Centroid Y px,Nucleus: Area\na,a,Polygon,1,2,30", True),
        ("Object type,Classification,label,x,y\nCell,a,b,1,2", False),
        ("class,x,y,cell area\na,1,2,30", False),
    ],
)
def test_qupaths_detections_are_known_in_its_tables_too(tmp_path, table, detected):
    assert [point.detected for point in read(tmp_path, table).points] == [detected]


OBJECTS = "ImageNumber,ObjectNumber,Location_Center_X,Location_Center_Y\n2,1,1,1\n2,7,5,6\n"
IMAGES = "ImageNumber,FileName_Illum,FileName_Orig\n1,flat.tif,z.tif\n2,flat.tif,a.tif\n"


@pytest.mark.parametrize(
    "training_set",
    [
        "ImageNumber,Nuclei_Number_Object_Number,Class,Nuclei_AreaShape_Area\n2,7,dead,50",
        "# Training set\nlabel live dead\ndead 2 7 5 6\n# eJzT",
        "dead 0 2 7",
        "dead 2 7\r\n",
    ],
)
def test_training_sets_beside_their_tables(tmp_path, training_set):
    (tmp_path / "Nuclei.csv").write_text(OBJECTS)
    (tmp_path / "Cells.csv").write_text(OBJECTS.replace("5,6", "8,9"))
    (tmp_path / "Image.csv").write_text(IMAGES)
    assert plain(read(tmp_path, training_set)) == [("a.tif", 5, 6, "dead")]


@pytest.mark.parametrize(
    ("written", "numbers"),
    [("7 1,200 2,000", [7, 1200, 2000]), ("7 1.200", [7, 1200]), ("7.000 2.000", [7, 2])],
)
def test_object_numbers_are_whole(tmp_path, written, numbers):
    lines = [f"1;{number};dead" for number in written.split()]
    marks = read(tmp_path, "\n".join(["ImageNumber;ObjectNumber;Class", *lines]))
    assert [point.key[1] for point in marks.points] == numbers


def test_a_training_set_beside_its_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "DefaultDB.db")) as database:
        database.executescript(
            "CREATE TABLE Per_Image AS SELECT 2 ImageNumber, 'a.tif' Image_FileName_DNA;"
            "CREATE TABLE Per_Object AS SELECT 2 ImageNumber, 7 ObjectNumber,"
            " 5.0 Nuclei_Location_Center_X, 6.0 Nuclei_Location_Center_Y"
        )
    assert plain(read(tmp_path, "dead 2 7")) == [("a.tif", 5, 6, "dead")]


def test_it_is_not_guessed_which_objects_were_classified(tmp_path):
    (tmp_path / "Nuclei.csv").write_text(OBJECTS)
    (tmp_path / "Spots.csv").write_text(OBJECTS + "2,8,0,0\n")
    with pytest.raises(InputError, match=r"Nuclei\.csv and Spots\.csv"):
        read(tmp_path, "dead 2 7")


ROI = ImagejRoi.frompoints([[1, 1], [9, 1], [5, 9]], name="dead")
MARKERS = "<CellCounter_Marker_File><Marker_Data><Marker_Type><Marker><MarkerX>1</MarkerX></Marker>"
FEATURE = '{"type":"Feature","properties":{"classification":"a"},"geometry":%s}'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROI.tobytes()[:66], "damaged"),
        (roi_zip([ROI])[:-30], "damaged"),
        (MARKERS, "damaged"),
        (MARKERS + "</Marker_Type></Marker_Data></CellCounter_Marker_File>", "Marker 1 .* MarkerY"),
        ("<?xml version='1.0'?><OME/>", "not the markers"),
        ((FEATURE % "{}")[:-3], "damaged"),
        (FEATURE % '{"type":"Polygon","coordinates":[[[1,NaN]]]}', "Object 1"),
        ('{"name": 1}', "no GeoJSON"),
        ("cell,image,x,y,stage,confidence\n1,a.tif,1,2,dead,0.9", "Line 2 has no source"),
        ("x,y,stage,source,mask_number\n1,2,a,human,1\n3,4,a,,2", "Line 3 has no source"),
        ("x (μm),y (μm),label\n1,2,a".encode("cp932"), "unit of “x"),
        ("dead 2 7\nlive two", "Line 2"),
        ("ImageNumber,ObjectNumber,Class\n1,2.5,a", "Line 2, column ObjectNumber"),
    ],
    ids=range(13),
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)
