import io

import numpy as np
import openpyxl
import pytest
import tifffile
from sqlalchemy import select, update

from celltally.db.tables import Image, Project, Sample
from celltally.services import images
from celltally.services.census import census
from celltally.services.kinship import held_out_together
from celltally.services.time_courses import over_time
from tests.lab import API, fields, open_lab, rows, squares

# Of each well's 20 cells, how many are in stage b at each time point. B04's film stopped early.
FILMS = {"B02": (2, 2, 2), "B03": (3, 4, 4), "C02": (2, 8, 16), "C03": (3, 11, 17), "B04": (1, 5)}
MAP = """well,treatment,role,replicate
B02,DMSO,negative,1
B03,DMSO,negative,2
B04,DMSO,negative,3
C02,Drug,,1
C03,Drug,,2
"""


def film(lab, tmp_path, films=FILMS):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for well, shares in films.items():
        for time in range(len(shares)):
            name = f"{well}_s{time + 1}.tif"
            tifffile.imwrite(tmp_path / "images" / name, fields()[0].pixels[0, :40, :400])
            tifffile.imwrite(tmp_path / "masks" / name, squares(range(1, 21))[:40, :400])
    (tmp_path / "map.csv").write_text(MAP)
    lab.import_(tmp_path / "images", masks=tmp_path / "masks", plate_map=tmp_path / "map.csv")
    change(lab, update(Image).values(time_point=Image.site - 1, seconds=(Image.site - 1) * 3600))
    change(lab, update(Image).values(site=1))
    lab.set_stages("a", "b")
    in_b = lambda cell: films[cell["well"]][int(cell.get("time_point", 1)) - 1]  # noqa: E731
    lab.label(lab.cells(), lambda cell: "ab"[int(cell["mask_number"]) <= in_b(cell)])
    return lab


def change(lab, statement):
    with lab.site.database.write() as session:
        session.execute(statement)


def table(lab, path, **params):
    return rows(lab.call("GET", path, params=params).text)


@pytest.fixture(scope="module")
def filmed_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    with open_lab(folder / "data") as lab:
        film(lab, folder)
    return folder / "data"


@pytest.fixture
def filmed(filmed_folder, tmp_path):
    with open_lab(tmp_path / "data", filmed_folder) as lab:
        yield lab


def test_each_well_has_its_own_time_points(filmed):
    found = filmed.get("/counts-over-time", by="well")["rows"]
    assert [
        (row["group"], row["time_point"], row["seconds"], row["fraction"], row["total"])
        for row in found
        if row["stage"] == "b"
    ] == [
        (well, time + 1, 3600 * time, count / 20, 20)
        for well in sorted(FILMS)
        for time, count in enumerate(FILMS[well])
    ]


@pytest.mark.parametrize("by", ["project", "treatment", "well"])
def test_a_course_is_the_counts_of_each_time_point(filmed, by):
    filmed.post("/labels/clear", cells=[int(cell["cell"]) for cell in filmed.cells()[::3]])
    filmed.work()
    course = table(filmed, "/counts-over-time.csv", by=by)
    for time in "123":
        alone = table(filmed, "/counts.csv", by=by, time=time)
        for row, own in zip(alone, [r for r in course if r["time_point"] == time], strict=True):
            for name in ("fraction", "low", "high"):
                assert float(row.pop(name)) == pytest.approx(float(own[name]), abs=1e-3)
            assert row.items() <= own.items()


def test_further_time_points_narrow_no_interval_and_no_p_value(empty_lab, tmp_path):
    lab = film(empty_lab, tmp_path, {well: (shares[-1],) * 3 for well, shares in FILMS.items()})

    def found():
        rows = lab.counts("treatment")
        shares = [row[name] for row in rows for name in ("fraction", "low", "high")]
        return rows, shares, lab.get("/findings")["stages"]

    rows, shares, findings = found()
    change(lab, update(Image).where(Image.time_point > 0).values(excluded="a repeat"))
    assert found()[1:] == (pytest.approx(shares), findings)
    assert [row["replicates"] for row in rows[::3]] == [3, 2]
    assert findings[1]["comparisons"][0]["p"] > 0


def test_adding_up_the_time_points_narrows_no_wells_error(empty_lab, tmp_path):
    lab = film(empty_lab, tmp_path, {well: (shares[-1],) * 3 for well, shares in FILMS.items()})
    lab.post("/labels/clear", cells=[int(c["cell"]) for c in lab.cells() if c["well"] == "C02"])
    lab.work()
    with lab.site.database.read() as session:
        taken = census(session, lab.site.folder, session.get(Project, lab.project.id))
    well = taken.sample_ids == next(s.id for s in taken.samples.values() if s.well == "C02")
    one, three = (
        each.shares(np.where(well & each.present(), 0, -1), 1).variance[0, 1]
        for each in (taken, taken.throughout())
    )
    assert three > 0.9 * one > 0


def test_the_default_is_the_last_time_point_that_loses_no_well(filmed):
    answer, found = filmed.get("/counts", time=2), filmed.get("/findings")
    assert (answer["time_point"], answer["rows"][1]["count"], found["time_point"]) == (2, 30, 2)
    assert [each["images"] for each in filmed.get("/time-points")["time_points"]] == [5, 5, 4]
    change(filmed, update(Sample).filter_by(well="B04").values(excluded="dried out"))
    assert filmed.get("/time-points")["default"] == 3
    assert [row["name"] for row in table(filmed, "/exclusions.csv")] == ["B04"]


@pytest.mark.parametrize("by", ["project", "well", "treatment"])
def test_counts_with_no_time_point_agree_with_the_table_of_cells(filmed, by):
    cells = sum(cell["stage"] == "b" for cell in filmed.cells())
    for found in (filmed.counts(by), table(filmed, "/counts.csv", by=by)):
        assert sum(int(row["count"]) for row in found if row["stage"] == "b") == cells


def test_a_chosen_time_point_is_counted_and_named(filmed):
    compared = table(filmed, "/comparisons.csv", time=3)[1]
    assert (float(compared["effect"]), compared["time_point"]) == (pytest.approx(0.675), "3")
    assert "B04" not in {row["group"] for row in filmed.get("/counts", by="well", time=3)["rows"]}
    assert filmed.get("/cells", stage="b", treatment="Drug", time=3)["total"] == 33
    assert filmed.get("/cells", stage="b", treatment="Drug")["total"] == 57
    assert len(table(filmed, "/counts.csv", by="image", time=3)) == 14 * 3
    for path in (f"{API}/report.html", "/projects/p/counts"):
        text = filmed.client.get(path, params={"time": 3}).text
        assert "of time point 3 (2 h)" in text
        assert "no image that counts at time point 3: 1." in text
        assert "Over time</h2>" in text
    for path in ("/counts", "/counts.csv", "/findings", "/cells"):
        refusal = filmed.client.get(API + path, params={"time": 0})
        assert (refusal.status_code, "from 1 to 3" in refusal.text) == (404, True)


def test_a_long_films_page_fetches_the_same_charts_afterwards(filmed, monkeypatch):
    def charts(path):
        text = filmed.client.get(f"/projects/p/{path}?time=3&lines=well").text
        return text.partition('id="over-time"')[2].partition("</section>")[0]

    at_once = charts("counts")
    monkeypatch.setattr("celltally.web.pages.counts.LONG_FILM", 0)
    assert "<svg" in at_once
    assert "<svg" not in charts("counts")
    assert "/counts/over-time?time=3&amp;lines=well" in charts("counts")
    assert charts("counts/over-time") == at_once


def test_the_charts_over_time_come_a_few_stages_at_once(filmed, monkeypatch):
    monkeypatch.setattr("celltally.web.pages.time_charts.STAGES_PER_PAGE", 1)
    first, second = (filmed.client.get(f"/projects/p/counts?charts_page={n}").text for n in (1, 2))
    assert 'charts_page=2#over-time">Further stages' in first
    for page, stage in ((first, "a"), (second, "b")):
        assert [s for s in "ab" if f"The share of {s} over time" in page] == [stage]
        assert "The cells per image over time" in page


def test_films_with_other_intervals_are_warned_of(filmed):
    assert "Time (h)" in filmed.client.get("/projects/p/counts").text
    change(filmed, update(Image).where(Image.name.like("C%")).values(seconds=Image.seconds * 4))
    page = filmed.client.get("/projects/p/counts").text
    assert ("mixes elapsed times" in page, "Time (h)" in page) == (True, False)


def test_a_snapshot_keeps_its_time_point_and_the_course(filmed):
    filmed.post("/snapshots", name="early", time=1)
    filmed.work()
    live = table(filmed, "/counts-over-time.csv", by="well")
    filmed.label(filmed.cells()[:20], "b")
    assert table(filmed, "/counts-over-time.csv", by="well", snapshot="early") == live
    assert table(filmed, "/counts.csv", snapshot="early")[1]["count"] == "11"
    assert filmed.client.get(f"{API}/counts.csv?snapshot=early&time=2").status_code == 404
    book = filmed.call("GET", "/workbook.xlsx", params={"snapshot": "early"}).content
    assert openpyxl.load_workbook(io.BytesIO(book))["Wells over time"].max_row == 1 + len(live)


def test_a_long_sheet_over_time_only_points_to_the_csv(filmed, monkeypatch):
    count = len(table(filmed, "/counts-over-time.csv", by="well"))
    monkeypatch.setattr("celltally.limits.WORKBOOK_ROWS", count - 1)
    book = openpyxl.load_workbook(io.BytesIO(filmed.call("GET", "/workbook.xlsx").content))
    _, (note,) = book["Wells over time"].values
    assert f"{count} rows" in note
    assert "counts-over-time-by-well.csv" in note
    assert book["Project over time"].max_row > 2


def test_a_positions_time_points_are_held_out_together(filmed):
    def groups(entries):
        with filmed.site.database.read() as session:
            catalogue, entries = images.catalogue(session, filmed.project), np.array(entries)
            where = session, filmed.project, catalogue
            return held_out_together(*where, entries, np.ones_like(entries)).tolist()

    with filmed.site.database.read() as session:
        wells = list(session.scalars(select(Image.sample_id).order_by(Image.id)))
    assert groups(range(14)) == [wells.index(well) for well in wells]
    assert groups([0, 1, 2]) == [0, 1, 2]
    for n in range(14):
        named = {"name": f"film.tif [p{n // 4}t{n % 4}]", "sample_id": None}
        change(filmed, update(Image).filter_by(id=n + 1).values(named))
    assert groups(range(14)) == [n // 4 * 4 for n in range(14)]


def test_each_cell_line_is_compared_with_its_own_control(filmed):
    wells = "B02,DMSO,HeLa\nB03,DMSO,U2OS\nC02,Drug,HeLa\nC03,Drug,U2OS"
    filmed.call("PUT", "/layout", content=f"well,treatment,cell line\n{wells}")
    compared = filmed.get("/findings")["stages"][1]["comparisons"]
    assert [(c["treatment"], c["control"], round(20 * c["effect"])) for c in compared] == [
        ("Drug [HeLa]", "DMSO [HeLa]", 8 - 2),
        ("Drug [U2OS]", "DMSO [U2OS]", 11 - 4),
    ]


@pytest.mark.parametrize(("control", "refused"), [("DMSO,HeLa", True), ("DMSO [0.1%],", False)])
def test_a_cell_line_is_not_tested_against_the_control_of_another(filmed, control, refused):
    wells = f"B02,{control}\nC02,Drug,HeLa\nC03,Drug,U2OS"
    filmed.call("PUT", "/layout", content=f"well,treatment,cell line\n{wells}")
    compared = filmed.get("/findings")["stages"][1]["comparisons"]
    assert ["cell line" in c["reason"] for c in compared] == [False, refused]


def test_one_time_point_is_never_mentioned(lab):
    paths = ("counts", "findings", "cells.csv", "counts.csv", "counts.csv?by=image", "curves.csv")
    for path in (*(f"{API}/{path}" for path in paths), "/projects/p/counts", "/projects/p/export"):
        assert "time point" not in lab.client.get(path).raise_for_status().text.replace("_", " ")


def test_one_treatment_over_time_is_its_part_of_them_all(filmed):
    with filmed.site.database.read() as session:
        courses = over_time(session, filmed.site.folder, filmed.project, "treatment")
        one_by_one = [row for at in (0, 1) for row in courses.rows(slice(at, at + 1))]
        assert one_by_one == list(courses.rows())
    assert {row.replicates for row in one_by_one} == {2, 3}


def test_counts_that_are_sent_in_pieces_are_one_document(filmed, monkeypatch):
    whole = filmed.get("/counts", by="well", time=2)
    monkeypatch.setattr("celltally.web.api.results.ROWS_AT_ONCE", 4)
    assert filmed.get("/counts", by="well", time=2) == whole
    assert (len(whole["rows"]), whole["time_point"]) == (15, 2)
