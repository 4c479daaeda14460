import re
from collections import Counter
from html import unescape
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from openpyxl import load_workbook
from sqlalchemy import update

from celltally.db.tables import Project
from celltally.services import jobs, projects
from tests.lab import API, fields, rows, write_fields

MAP = (
    "well,treatment,dose,unit,role,replicate,count\n"
    "B02,DMSO,,,negative,1,5000\n"
    'B03,"=<b>$x$, y",2.5,µM,,1,@home\n'
)
DRUG = "=<b>$x$, y"


@pytest.fixture
def plate(trained_lab):
    trained_lab.call("PUT", "/layout", content=MAP.encode())
    image = trained_lab.get("/images")["images"][0]["id"]
    trained_lab.call("PUT", f"/images/{image}/exclusion", json={"reason": "-blurred"})
    return trained_lab


def table(lab, name, **params):
    return rows(lab.call("GET", f"/{name}.csv", params=params).text)


def methods(report):
    return unescape(re.search(r'<p id="methods">(.*)</p>', report)[1])


def test_tables_carry_the_layout_and_the_exclusions(plate):
    cells, images = plate.cells(), table(plate, "counts", by="image")
    layout = {"compound": f"'{DRUG}", "dose": "2.5", "unit": "µM", "map_count": "'@home"}
    for last in (cells, images, *(table(plate, "counts", by=by) for by in ("well", "treatment"))):
        assert layout.items() <= last[-1].items()
    reasons = {("B02_s1.tif", "'-blurred")}
    assert {(c["image"], c["excluded"]) for c in cells if c["excluded"]} == reasons
    assert {(i["group"], i["excluded"]) for i in images if i["excluded"]} == reasons
    assert {(e["name"], e["reason"]) for e in table(plate, "exclusions")} == reasons
    kept = Counter(cell["stage"] for cell in cells if not cell["excluded"])
    assert kept == Counter({row["stage"]: row["count"] for row in plate.counts()})


def test_an_image_has_its_flags(empty_lab, tmp_path):
    folder = write_fields(tmp_path / "images", 2)
    tifffile.imwrite(folder / "C05_s1.tif", np.full_like(fields()[0].pixels[0], 100))
    empty_lab.import_(folder)
    assert [row["flags"] for row in table(empty_lab, "counts", by="image")] == ["", "", "empty"]


def test_the_workbook_and_the_tables_have_the_numbers_of_the_api(plate):
    book = load_workbook(BytesIO(plate.call("GET", "/workbook.xlsx").content))
    header, *lines = book["Wells"].values
    sheet = [dict(zip(header, line, strict=True)) for line in lines]
    for written, row in zip(sheet, plate.counts("well"), strict=True):
        assert {name: written[name] for name in row} == pytest.approx(row)
    assert sheet[-1]["compound"] == DRUG
    assert {c.data_type for s in book for line in s.rows for c in line} == {"s", "n"}
    control, treated = plate.counts("treatment")[::4]
    compared = table(plate, "comparisons")[0]
    assert float(compared["effect"]) == pytest.approx(treated["fraction"] - control["fraction"])
    assert (compared["p"], "one replicate" in compared["reason"]) == ("", True)


def test_a_long_images_sheet_only_points_to_the_csv(plate, monkeypatch):
    def sheet(most):
        monkeypatch.setattr("celltally.limits.WORKBOOK_ROWS", most)
        content = plate.call("GET", "/workbook.xlsx").content
        return list(load_workbook(BytesIO(content))["Images"].values)

    count = len(plate.counts("image"))
    assert len(sheet(count)) == 1 + count
    _, (note,) = sheet(count - 1)
    assert f"{count} rows" in note
    assert "counts-by-image.csv" in note


def test_the_bars_show_the_shares_and_the_cell_numbers(plate):
    texts = list(ElementTree.fromstring(plate.call("GET", "/figure.svg").content).itertext())
    shown = [row for row in plate.counts("treatment") if row["fraction"] >= 0.08]
    assert len(shown) > 2
    for row in shown:
        assert {row["group"], f"{row['fraction']:.0%}", f"{row['total']} cells"} <= set(texts)
    assert plate.call("GET", "/figure.png", params={"kind": "heatmap"}).content[1:4] == b"PNG"
    assert plate.client.get(f"{API}/figure.svg?kind=doses&stage=absent").status_code == 404


def test_the_report_stands_alone_and_says_only_what_was_done(plate):
    with plate.site.database.write() as session:
        session.execute(update(Project).values(simulated=True))
    response = plate.call("GET", "/report.html")
    report, said = response.text, methods(response.text)
    assert response.headers["content-disposition"].startswith("attachment")
    sources = set(re.findall(r'(?:src|href)="([^;"]*)', report))
    assert sources == {"data:image/png", "data:image/svg+xml"}
    assert not re.search(r"<script|<b>|url\(", report)
    assert all(text in unescape(report) for text in (DRUG, "-blurred", "This plate is simulated"))
    held_out = plate.get("/model")["held_out"]
    done = ("4 simulated images", "1 image was excluded", "30 cells were labelled.", "He et al.")
    assert [text for text in (*done, f"({held_out['right']} of 30;") if text not in said] == []
    assert not re.search("t-test|EC50|Z′|pretrained|imported|mean over replicates", said)


def test_the_report_warns_only_of_jobs_that_change_its_numbers(lab):
    lab.work()
    for kind, warns in (("compare", False), ("train", True)):
        with lab.site.database.write() as session:
            jobs.enqueue(session, projects.get_project(session, "p"), kind)
        assert ("still under way" in lab.call("GET", "/report.html").text) == warns


def test_the_report_needs_no_model(lab):
    report = lab.call("GET", "/report.html").text
    assert "There was no model" in methods(report)
    assert not re.search("corrected|accuracy|simulated|He et al", methods(report))
    assert f"No stage yet for {len(lab.cells())} of" in report
