import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.errors import InputError
from celltally.formats.plates.doses import in_common_unit
from celltally.formats.plates.plate_maps import read_plate_map
from celltally.formats.tables.table_files import read_sheets, sheets_of
from celltally.formats.wells import parse_well


def read(content, *columns):
    content = content.encode() if isinstance(content, str) else content
    return read_plate_map(sheets_of(content), columns)


def names(content, *columns):
    found = read(content, *columns).conditions
    return {" ".join(filter(None, key)): condition.name for key, condition in found.items()}


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "micro",
    [
        *("µ".encode(old) for old in ("cp850", "mac_roman")),
        *("μ".encode(old) for old in ("cp1253", "cp932", "gbk", "cp949", "big5")),
        *(mu.encode().decode(old).encode() for mu in "µμ" for old in ("cp1252", "mac_roman")),
        "\ufffd".encode(),
        b"?",
    ],
)
@pytest.mark.parametrize(
    "table",
    [
        b"well,drug\nA1,Noc 50 nM\nA2,Noc 2 @M\nA3,EGF (5@g/mL)",
        b"well,drug,dose\nA1,Noc,50 nM\nA2,Noc,2 @M\nA3,EGF,5 @g/ml",
        b"well,drug,dose_@M\nA1,Noc,50 nM\nA2,Noc,2\nA3,EGF,5 @g/ml",
    ],
)
def test_a_garbled_micro_is_still_micro(table, micro):
    found = read(table.replace(b"@", micro)).conditions.values()
    assert [(c.treatment, c.dose, c.unit) for c in found] == [
        ("Noc", 0.05, "µM"),
        ("Noc", 2, "µM"),
        ("EGF", 5, "µg/mL"),
    ]


@pytest.mark.parametrize("text", ["A1", "A01", " a1", "A - 1", "r01c01", "A_001"])
def test_spellings_of_a_well(text):
    assert parse_well(text) == "A01"


@pytest.mark.parametrize(
    "text",
    [
        "Well,Drug,Concentration,Unit\nB2,Noc,0.1,uM\nB3,DMSO,,",
        "\ufeffMy plate\n# by hand\nwell_position;compound;Dose (µM)\nB02;Noc;0,1\nB03;DMSO;NA",
        "row\tcol\tMetadata_treatment\tconc_uM\n2\t2\tNoc\t1e-1\nb\t03\tDMSO\t0",
        "well,treatment\nr02c02,Noc 0.1 μM\nB - 3,DMSO\nTotal",
        "well;treatment\nB2;0,1uM Noc\nB3;DMSO",
        "where,drug,dose\nB2,Noc,0.1 µmol/L\nB3,DMSO,-",
        "\t1\t2\t3\nA\t\t\t\nB\t\tNoc (0.1 uM)\tDMSO",
        "Drug,2,3\nB,Noc,DMSO\n,,\nDose [µM],2,3\nB,0.1,0",
        "Drug\n,2,3\nB,Noc,DMSO\n\nDose (uM)\n,2.0,3.0\nB,0.1,",
        "Screen\n,2,3\nB,Noc 0.1 uM,DMSO\nCell line\n,2,3.0E+00\nB,HeLa,HeLa",
        "well,drug,Dose（µM）\nＢ２,Noc,０．１\nB3,ＤＭＳＯ,",
        "well;drug;dose (µM)\r\nB2;Noc;0,1\r\nB3;DMSO;".encode("cp1252"),
        "Drug\t2\t3\r\nB\tNoc 0.1 µM\tDMSO".encode("utf-16"),
        "Drug,2,3,,Dose (uM),2,3\nB,Noc,DMSO,,B,0.1,",
        workbook(a=[["drug", 2, 3], ["B", "Noc", "DMSO"]], b=[["dose_uM", 2, 3], ["B", 0.1, 0]]),
    ],
    ids=range(15),
)
def test_every_form_gives_the_same_plate(text):
    assert names(text) == {"B02": "Noc 0.1 µM", "B03": "DMSO"}


@given(
    doses=st.lists(st.sampled_from([0.005, 0.125, 1.25, 2.5, 80, 1250]), min_size=2, max_size=12),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Écran du 3 mai\n", "Screen of 3 May\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    as_grid=st.booleans(),
)
def test_how_it_was_saved_does_not_matter(
    doses, separator, ending, title, quoting, encoding, as_grid
):
    texts = [f"{dose:g}".replace(".", "," if separator == ";" else ".") for dose in doses]
    columns = range(1, len(doses) + 1)
    grid = [
        ["drug", *columns],
        ["C", *["a, b"] * len(doses)],
        ["dose (nM)", *columns],
        ["C", *texts],
    ]
    long = [["dose (nM)", "well", "drug"], *([t, f"c{n}", "a, b"] for n, t in enumerate(texts, 1))]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(grid if as_grid else long)
    expected = {f"C{n:02}": f"a, b {dose:g} nM" for n, dose in enumerate(doses, 1)}
    assert names((title + file.getvalue()).encode(encoding)) == expected


@given(st.lists(st.lists(st.sampled_from([*"AB12", "", "well", "dose", "A1", "1 nM", "plate"]))))
def test_any_table_is_read_or_refused_in_words(rows):
    try:
        assert read("\n".join(map(",".join, rows))).conditions
    except InputError as error:
        assert str(error).endswith(".")


def test_a_grid_without_letters_must_be_a_whole_plate():
    rows = ["\t".join(f"{row}-{column}x" for column in range(1, 13)) for row in "abcdefgh"]
    assert names("\n".join(rows))["C11"] == "c-11x"
    with pytest.raises(InputError, match="No wells"):
        read("\n".join(rows[1:7]))


def test_spellings_and_units_make_one_treatment():
    found = names("well,drug\nA1,Noc 100 nM\nA2,noc  0.1 µM\nA3,Noc 1 uM\nA4,DMSO\nA5,dmso ")
    assert list(found.values()) == ["Noc 0.1 µM", "Noc 0.1 µM", "Noc 1 µM", "DMSO", "DMSO"]
    assert in_common_unit([1, 1], ["µM", "mg/mL"]) is None


@pytest.mark.parametrize(
    ("row", "name", "role"),
    [
        ("vehicle,,", "vehicle", "negative"),
        ("DMSO 0.1%,,", "DMSO 0.1 %", "negative"),
        ("DMSO,,positive control", "DMSO", "positive"),
        ("none,0,positive", "none", "negative"),
        ("None,5,", "None 5", "dose"),
        ("NA,,", "NA", None),
        ("Noc,0,dose", "Noc 0", "negative"),
        ("Noc,5,poscon", "Noc 5", "positive"),
        ("Noc,vehicle,", "Noc 0", "negative"),
        (",0,", "untreated", "negative"),
        (",,", None, None),
        ("A 1 uM + B 2 uM,,", "A 1 uM + B 2 uM", None),
    ],
)
def test_roles(row, name, role):
    (condition,) = read(f"well,drug,dose,role\nA1,{row}").conditions.values()
    assert (condition.name, condition.role) == (name, role)


def test_plates_come_from_a_column_a_title_or_a_sheet():
    expected = {"007 A01": "x", "008 A01": "y"}
    assert names("barcode,well,drug\n007,A1,x\n008,A1,y") == expected
    assert names("Plate: 007\n,1,2\nA,x\nPlate: 008\n,1,2\nA,y") == expected
    sheets = {name: [["well", "drug"], ["A1", drug]] for name, drug in (("007", "x"), ("008", "y"))}
    assert names(workbook(**sheets)) == expected


def test_what_is_passed_over_or_pooled_is_said():
    text = "well,drug,line\nA1,x,HeLa\nA1,x,HeLa\nA2,x,U2OS\nA3,,\n,y,HeLa"
    unread, twice, blank, pooled = read(text).remarks
    assert ("Line 6" in unread, "A01" in twice, "A03" in blank, "line" in pooled) == (True,) * 4
    assert names(text, "drug", "line") == {"A01": "x HeLa", "A02": "x U2OS", "A03": None}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("well,drug\nA1,x\nA01,y", "'x' on line 2 and 'y' on line 3"),
        ("well,drug\nA1,x\nA99,y", "Line 3: 'A99' is not a well"),
        ("well,drug,dose\nA1,x,high", "Line 2, column dose: 'high' is not a number"),
        ("well,drug,dose\nA1,x,0,5", "more values than the header"),
        ("well\tdrug\tdose\nA1\tx\t1,250", "may be a decimal or thousands"),
        ("plate,well,drug\n1,A1,x\n,A2,x", "Line 3 names no plate"),
        pytest.param("well,drug" + "\nA1:AF48,x" * 200, "at most 200,000 wells", id="long"),
        ("drug,dose\nx,1", "No wells were found"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_real_maps_keep_every_well_and_column(real_data):
    files = json.loads((real_data / "formats/expected.json").read_text(encoding="utf-8"))["files"]
    maps = {name: facts for name, facts in files.items() if facts["role"] == "platemap"}
    assert len(maps) == 5
    for name, facts in maps.items():
        found = read_plate_map(read_sheets(real_data / "formats/files" / name))
        assert len({key.well for key in found.conditions}) == facts["wells"]
        left_out = set(facts.get("blocks") or facts["columns"]) - set(found.columns)
        assert left_out <= {"well_position", "row", "col"}


def test_the_translocation_plate_has_one_untreated_control(real_data):
    found = read_plate_map(read_sheets(real_data / "data/translocation-plate/platemap.csv"))
    wells = {key.well: (c.name, c.role) for key, c in found.conditions.items()}
    assert wells["A01"] == wells["E02"] == ("none", "negative")
    assert [wells["E01"], wells["E11"]] == [("LY294002 80 µM", r) for r in ("positive", "dose")]


def test_minutes_in_a_name_are_not_molar():
    found = names("well,drug\nA1,release 30m\nA2,Noc 2um 30 m\nA3,sorbitol 0.5M")
    assert list(found.values()) == ["release 30m", "Noc 30 m 2 µM", "sorbitol 0.5 M"]


def test_a_dose_that_the_name_repeats_counts_once():
    lines = ["Noc 100 nM,100,nM", "Noc 1 uM,1000,nM", "Noc_10nM,10.0,", "Taxol in 5% serum,2,nM"]
    wells = "\n".join(f"A{number},{line}" for number, line in enumerate(lines, 1))
    found = names(f"well,drug,dose,unit\n{wells}")
    assert [*found.values()] == ["Noc 100 nM", "Noc 1000 nM", "Noc 10 nM", "Taxol in 5% serum 2 nM"]
