import csv
import gzip
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.features import feature_tables
from celltally.formats.features.feature_tables import preview, read_feature_table

CLEAN = "id,area,shape,well,label\n7,10.5,0.25,B2,a\n9,1200,,B02,\n4,3,-1e-3,C03,b\n"
VALUES = [[10.5, 0.25], [1200, np.nan], [3, -0.001]]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "cells.csv"


@pytest.fixture(scope="module")
def read(path):
    def read(content, expected=(), **picks):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_feature_table(path, picks, expected, out := io.BytesIO())
        values = np.frombuffer(out.getvalue(), np.float32).reshape(-1, table.width)
        return table, values[:, table.written]

    return read


def labels(table):
    return [table.labels[code].label if code >= 0 else None for code in table.label_of]


def workbook():
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(CLEAN)):
        book.active.append([float(v) if v[-1:].isdigit() and v < "A" else v or None for v in row])
    book.save(out)
    return out.getvalue()


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "workbook": workbook(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": f"Run 4,,,,\nExported,2026\n\n{CLEAN}\n,,,,\nThe end,,,,\n",
    "units": CLEAN.replace("\n7,", "\n-,µm²,-,-,-\n7,"),
    "capitals": CLEAN.replace("id,area,shape,well,label", " ID, area ,shape,WELL,Label"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "R": CLEAN.replace(",,B02,", ",NA,B02,NA"),
    "infinite": CLEAN.replace(",,", ",-Inf,"),
    "too large": CLEAN.replace(",,", ",1e300,"),
    "joined": CLEAN.replace("\n4,", "\nid,area,shape,well,label\n4,"),
    "ragged": CLEAN.replace("B02,", "B02").replace("C03,b", "C03,b,,"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, content):
    table, values = read(content)
    np.testing.assert_array_equal(values, np.float32(VALUES))
    assert (table.features, labels(table)) == (["area", "shape"], ["a", None, "b"])
    assert [table.places[i].well for i in table.place_of] == ["B02", "B02", "C03"]
    assert table.ids.tolist() == [b"7", b"9", b"4"]


@given(
    st.lists(st.tuples(*[st.floats(width=32, allow_infinity=False)] * 2), min_size=1, max_size=9),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), (",", ",")]),
)
def test_numbers_come_back_exactly(read, rows, style):
    out = io.StringIO()
    written = [[f"{v:.9e}".replace(".", style[1]) for v in row] for row in [(1, 1), *rows]]
    csv.writer(out, delimiter=style[0]).writerows([["a", "b"], *written])
    np.testing.assert_array_equal(read(out.getvalue(), ["a", "b"])[1][1:], np.float32(rows))


NEVER = """ImageNumber ObjectNumber Number_Object_Number Cells_Number_Object_Number Parent_Nuclei
Cytoplasm_Parent_Cells Location_Center_X Nuclei_Location_MaxIntensity_Y_DNA AreaShape_Center_X
AreaShape_BoundingBoxMinimum_X Cells_AreaShape_BoundingBoxMaximum_Y Metadata_Site
Image_Metadata_Dose FileName_DNA PathName_DNA Neighbors_FirstClosestObjectNumber_Adjacent
TrackObjects_Label_50
TableNumber Group_Index Unnamed:_0 index row ID cell_id CellID x Y z well dose Dose_(µM) time fold
confidence mask_number on_border cell Centroid_X_µm centroid-0 bbox-2 XM X_centroid class_id"""
KEPT = """AreaShape_BoundingBoxArea AreaShape_Zernike_1_1 Children_PH3_Count AreaShape_EulerNumber
Neighbors_NumberOfNeighbors_Adjacent AreaShape_CentralMoment_0_1 KernePos Nucleus:_Area Width
Refractive_index Intensity_MassDisplacement_DNA lipid Solidity Cell:_Max_caliper area_bbox"""


def test_identifiers_positions_and_metadata_are_never_features(path):
    names = [*NEVER.split(), *KEPT.split()]
    path.write_text(",".join(names) + "\n" + ",".join(["2.5"] * len(names)), encoding="utf-8")
    assert [c.name for c, _ in preview(path, {}) if c.role == "feature"] == KEPT.split()


@pytest.mark.parametrize(
    "counter", [range(40), [n % 10 for n in range(40)], [n * n for n in range(40)]]
)
def test_a_column_that_counts_the_rows_is_left_out_whatever_its_name(read, counter):
    text = ",Zeile,size\n" + "".join(f"{n},{n},{i / 3}\n" for i, n in enumerate(counter))
    table, _ = read(text)
    assert table.features == ["size"]
    assert "Left out (they count the rows): Zeile." in table.notes
    assert read(text, Zeile="feature")[0].features == ["Zeile", "size"]


def test_cellprofilers_two_header_rows(read):
    table, values = read(
        "Image,Image,Nuclei,Nuclei,Nuclei,Nuclei,Cells\n"
        "ImageNumber,Metadata_Well,ObjectNumber,Location_Center_X,Location_Center_Y,Area,Area\n"
        "1,B02,5,10.5,20,30,90\n2,B02,1,nan,nan,40,80\n"
    )
    assert (table.features, values.tolist()) == (
        ["Nuclei_Area", "Cells_Area"],
        [[30, 90], [40, 80]],
    )
    assert [(p.well, p.image) for p in table.places] == [("B02", "1"), ("B02", "2")]
    assert table.positions.tolist() == [[10.5, 20], [2, 0]]


def test_qupaths_parent_is_a_region_and_its_class_a_label_only_if_picked(read):
    text = (
        "Image\tObject ID\tName\tClassification\tParent\tCentroid X µm\tCentroid Y µm\tCell: Area\n"
        "a.svs\tf3-1\tTumor\tTumor\tRegion 1\t1.5\t2.5\t30\n"
    )
    assert read(text)[0].labels == []
    table, _ = read(text, Classification="label")
    assert [(p.label, p.parent) for p in table.labels] == [("Tumor", None)]
    assert (table.features, table.positions.tolist()) == (["Cell: Area"], [[1.5, 2.5]])


def test_our_own_stages_are_no_labels_without_their_source(read):
    table, _ = read("cell,stage,confidence,area\n1,a,0.9,30\n2,b,,41\n")
    assert (table.labels, table.features) == ([], ["area"])


def test_object_numbers_named_label_are_no_stages(read):
    table, _ = read("label,area\n" + "".join(f"{n},{n % 3}.5\n" for n in range(1, 30)))
    assert (table.labels, table.features) == ([], ["area"])


def test_a_picked_column_displaces_the_recognised_one_which_stays_out(read):
    table, _ = read("area,label,Grade\n1.5,1,5.0\n2.5,2,\n", grade="label")
    assert (table.features, labels(table)) == (["area"], ["5", None])


def test_late_rows_decide_as_much_as_early_ones(read, monkeypatch):
    monkeypatch.setattr(feature_tables, "VALUES_AT_ONCE", 30)
    early = "a;late;remark\n" + "2;;7\n5;;x\n2;;y\n" * 50
    table, values = read(early + "1,5;2,250;z\n")
    assert (table.features, values[-1].tolist()) == (["a", "late"], [1.5, 2.25])
    with pytest.raises(InputError, match=r"Line 153, column a: '1\.5' has another decimal mark"):
        read(early + "1,5;2;z\n1.5;2;z\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1200", "big"), "Line 3, column area: 'big' is not a number"),
        (CLEAN.replace("10.5", "1_0"), "Line 2, column area: '1_0' is not a number"),
        (CLEAN.replace("C03", "dish"), "Line 4, column well: 'dish' is not a well"),
        (CLEAN + "5,2", "Line 5 has 2 values, but the header has 5"),
        (CLEAN + "5,2,3,4,B02,a", "Line 5 has 6 values"),
        (CLEAN + "5;2;3;B02;a", "Line 5 has other separators"),
        (CLEAN.replace("shape", "Area"), "Two columns are named “Area”"),
        ("a\tb\n1,234\t2\n", "may be a decimal or thousands"),
        ("well,drug,a\nB02,x,1\nB02,y,2\n", "Line 3, column drug: 'y' differs from 'x' on line 2"),
        ("image,x,y,label\na.tif,1,2,round\n", "It has no features"),
        ("1.5,2,a\n3,4,b\n", "needs a header row"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        (CLEAN.encode("utf-16")[:-1], "not text in one encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or incomplete"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_pick_of_no_column_is_refused(read):
    with pytest.raises(InputError, match="no columns named “kind”"):
        read(CLEAN, kind="label")


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "VALUES", "BYTES", "IMAGES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, f"FEATURE_TABLE_{limit}", 1)
    with pytest.raises(TooLargeError):
        read(CLEAN)
