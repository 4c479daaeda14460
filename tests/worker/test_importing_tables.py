import csv
import io
import re
from collections import Counter
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
from fastapi.routing import iter_route_contexts
from PIL import Image

from celltally.db.tables import Project
from celltally.services.cells import CellReader
from celltally.services.installation import open_installation
from celltally.worker.importing import tables as importing
from tests.commands import invoke
from tests.databases import settings_for
from tests.lab import API, Lab, rows, write_fields

STAGES = {"round": "resting", "long": "active", "split": "active"}


def cells(seed=0, count=120):
    """Sorted by class. Every third has no label, and a few lack a value."""
    rng = np.random.default_rng(seed)
    for n in range(count):
        kind, well = 3 * n // count, n % 4
        label = list(STAGES)[kind]
        yield {
            "ImageNumber": 1 + n % 8,
            "ObjectNumber": 1 + n // 8,
            "Metadata_Well": f"B{well + 2}",
            "Metadata_Compound": "DMSO" if well < 2 else "Noc",
            "Metadata_Dose (nM)": 0 if well < 2 else 50,
            "Location_Center_X": 10.25 + n,
            "Location_Center_Y": 7,
            "lighting.area": round(rng.normal(5 * kind), 3),
            "pretrained.1": round(rng.normal(-3 * kind), 3) if n % 17 else "NaN",
            "intensity.cell.c1.net_mean": round(rng.normal(), 3),
            "label": label if n % 3 else "",
            "parent": STAGES[label],
        }


def write(path, records, without="^$"):
    records = [{k: v for k, v in r.items() if not re.match(without, k)} for r in records]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    return path


def told(report, kind):
    return " ".join(f"{n['name']}: {n['message']}" for n in report["notes"] if n["kind"] == kind)


def human(lab):
    return {(c["image"], c["x"], c["y"]): c["stage"] for c in lab.cells() if c["source"] == "human"}


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "cells.csv", cells())


@pytest.fixture
def lab(empty_lab, table):
    assert told(empty_lab.import_(table), "failed") == ""
    return empty_lab


@pytest.fixture
def other_lab(tmp_path):
    with open_installation(settings_for(tmp_path / "other")) as site:
        yield Lab(site)


def test_rows_become_cells_with_their_own_values_labels_and_wells(lab):
    exported = {float(r["x"]): r for r in rows(lab.call("GET", "/features.csv").text)}
    assert len(exported) == 120
    for n, given in enumerate(cells()):
        found = exported[given["Location_Center_X"]]
        assert list(found)[-3:] == ["lighting.area", "pretrained.1", "intensity.cell.c1.net_mean"]
        assert float(found["lighting.area"]) == pytest.approx(given["lighting.area"])
        assert (found["pretrained.1"] == "") == (given["pretrained.1"] == "NaN")
        assert (found["image"], found["mask_number"]) == (f"{1 + n % 8}", f"{1 + n // 8}")
        assert (found["well"], found["source"] == "human") == (f"B0{n % 4 + 2}", bool(n % 3))
        assert found["stage"] == list(STAGES)[n // 40]  # only the prefixed columns can show it
    totals = {row["group"]: row["total"] for row in lab.counts("treatment")}
    assert totals == {"DMSO": 60, "Noc 50 nM": 60}
    parents = {s["name"]: s["parent"] for s in lab.get("/stages")["stages"] if s["parent"]}
    assert parents == STAGES


@pytest.mark.parametrize(
    ("without", "names"),
    [
        ("Image", [f"t.csv/B0{n}" for n in (2, 3, 4, 5)]),
        ("Image|Metadata_W", ["t.csv/DMSO", "t.csv/Noc 50 nM"]),
        ("Image|Metadata", ["t.csv"]),
    ],
)
def test_rows_of_no_image_are_grouped_by_what_is_known(empty_lab, tmp_path, without, names):
    empty_lab.import_(write(tmp_path / "t.csv", cells(), without))
    assert Counter(c["image"] for c in empty_lab.cells()) == dict.fromkeys(names, 120 // len(names))


def test_the_same_cells_again_add_nothing_but_new_labels(lab, tmp_path):
    before = lab.cells()
    assert lab.import_(write(tmp_path / "copy.csv", cells()))["cells"] == 0
    resorted = lab.import_(write(tmp_path / "sorted.csv", list(cells())[::-1]))
    assert "in the project already" in told(resorted, "note")
    assert [c["cell"] for c in lab.cells()] == [c["cell"] for c in before]
    filled = [c | {"label": c["label"] or "not a cell", "parent": ""} for c in cells()]
    lab.import_(write(tmp_path / "filled.csv", filled))
    assert (lab.get()["cells"], lab.get()["labels"]) == (120, 120)


def test_an_old_label_column_does_not_undo_a_later_correction(lab, tmp_path):
    cell = next(c for c in lab.cells() if c["source"] != "human")
    for stage in (cell["stage"], "not a cell"):
        lab.label([cell], stage)
    old = [c | {"label": c["label"] or cell["stage"], "parent": ""} for c in cells()]
    import_id = lab.start_import(write(tmp_path / "old.csv", old))
    lab.work("images")
    assert "that stay so: 1." in told(lab.get(f"/imports/{import_id}"), "note")
    assert next(c for c in lab.cells() if c["cell"] == cell["cell"])["stage"] == "not a cell"


@pytest.mark.parametrize(("without", "total"), [("^$", 130), ("Image|Metadata", 120)])
def test_a_table_that_has_grown_counts_no_cell_twice(empty_lab, tmp_path, without, total):
    empty_lab.import_(write(tmp_path / "t.csv", cells(), without))
    more = [cell | {"ImageNumber": 9} for cell in cells(seed=1, count=10)]
    report = empty_lab.import_(write(tmp_path / "t.csv", [*cells(), *more], without))
    assert empty_lab.get()["cells"] == total
    assert ("120 of its rows are in the project" in told(report, "failed")) == (total == 120)


def test_a_second_table_adds_cells_in_any_order_of_columns(lab, tmp_path):
    more = [dict(reversed(c.items())) for c in cells(seed=1)]
    report = lab.import_(write(tmp_path / "more.csv", more))
    assert "on the plate “more.csv”" in told(report, "note")
    added = rows(lab.call("GET", "/features.csv").text)[120]
    assert (added["image"], added["treatment"]) == ("more.csv/1", "DMSO")
    assert float(added["lighting.area"]) == pytest.approx(more[0]["lighting.area"])
    assert len({row["group"] for row in lab.counts("well")}) == 8


def test_other_features_and_images_are_refused_by_name(lab, tmp_path):
    other = write(tmp_path / "other.csv", (c | {"Hue": 0.5} for c in cells(1)), "lighting")
    assert re.match(
        r"other.csv: .*It lacks lighting.area. The project lacks Hue",
        told(lab.import_(other), "failed"),
    )
    report = lab.import_(write_fields(tmp_path / "images", 1))
    assert "B02_s1.tif: A project holds images or feature tables" in told(report, "failed")
    assert lab.get()["cells"] == 120


def test_a_project_of_images_takes_no_table(empty_lab, table, tmp_path):
    report = empty_lab.import_(write_fields(tmp_path / "images", 1), table)
    assert "cells.csv: It was not imported" in told(report, "note")
    assert "cells.csv: A project holds images" in told(empty_lab.import_(table), "failed")


def test_a_table_with_a_fault_leaves_nothing(empty_lab, tmp_path):
    faulty = [*cells(), next(cells()) | {"label": "long", "parent": "resting"}]
    report = empty_lab.import_(write(tmp_path / "t.csv", faulty))
    assert "Line 122 puts “long” under “resting”" in told(report, "failed")
    assert (empty_lab.get()["cells"], len(empty_lab.get("/stages")["stages"])) == (0, 1)


def test_an_import_that_stopped_halfway_is_begun_again(empty_lab, table, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(importing, "_publish", lambda *_: 1 / 0)
        job = empty_lab.import_(table)["job"]
    assert (job["state"], empty_lab.get()["cells"]) == ("failed", 0)
    empty_lab.post(f"/jobs/{job['id']}/retry")
    empty_lab.work()
    assert (len(empty_lab.cells()), empty_lab.get()["labels"]) == (120, 80)


@pytest.mark.parametrize(
    ("without", "change"), [("^$", {}), ("Image|Location", {}), ("^$", {"Location_Center_X": 1})]
)
def test_exported_labels_come_back_the_same(empty_lab, other_lab, tmp_path, without, change):
    given = [cell | change for cell in cells()]
    empty_lab.import_(write(tmp_path / "t.csv", given, without))
    (points := tmp_path / "labels.csv").write_bytes(empty_lab.call("GET", "/labels.csv").content)
    bare = write(tmp_path / "t.csv", given, f"{without}|label|parent")
    assert told(other_lab.import_(bare, labels=points), "unmatched") == ""
    assert other_lab.cells() == empty_lab.cells()


def test_exported_features_come_back_with_peoples_labels_only(lab, other_lab, tmp_path):
    (path := tmp_path / "f.csv").write_bytes(lab.call("GET", "/features.csv").content)
    assert "Features: 3." in told(other_lab.import_(path), "note")
    assert human(other_lab) == human(lab)
    assert {row["group"] for row in other_lab.counts("treatment")} == {"DMSO", "Noc 50 nM"}


def test_points_and_a_plate_map_reach_a_tables_cells(empty_lab, tmp_path):
    named = (c | {"FileName_DNA": f"f{c['ImageNumber']}.tif"} for c in cells())
    (points := tmp_path / "p.csv").write_text("image,x,y,label\nf2.tif,11,7,a\nf2.tif,15,7,a\n")
    (plate_map := tmp_path / "m.csv").write_text("well,treatment\nB02,X\nB03,X\nB04,Y\nB05,Y\n")
    table = write(tmp_path / "t.csv", named, "label|parent")
    report = empty_lab.import_(table, labels=points, plate_map=plate_map)
    assert human(empty_lab) == {("2", "11.25", "7.0"): "a"}
    assert "Line 3" in told(report, "unmatched")
    assert {row["group"] for row in empty_lab.counts("treatment")} == {"X", "Y"}


def test_columns_are_shown_and_picked_through_rest(empty_lab, table):
    path = f"/imports/{empty_lab.post('/imports')['id']}"
    upload = {"params": {"name": "t.csv", "role": "table"}, "content": table.read_bytes()}
    empty_lab.call("PUT", f"{path}/files", **upload)
    roles = {
        c["name"]: c["role"] for c in empty_lab.get(f"{path}/columns", file="t.csv")["columns"]
    }
    assert (roles["label"], roles["lighting.area"]) == ("label", "feature")
    empty_lab.post(f"{path}/start", columns={"parent": "label", "pretrained.1": "ignore"})
    empty_lab.work()
    assert set(human(empty_lab).values()) == {"resting", "active"}
    assert "Left out (ignored as you asked): pretrained.1." in told(empty_lab.get(path), "note")


def test_the_command_line(table, tmp_path, tasks_in_threads):
    run = partial(invoke, settings_for(tmp_path / "cli"))

    done = run("import", "p", table, "--label-column", "parent", "--column", "pretrained.1=ignore")
    assert (done.exit_code, "Features: 2." in done.output) == (0, True)
    for words, reason in [
        (("train", "p", "--learner", "paper"), "came from a table"),
        (("export", "p", "masks", "--out", tmp_path / "masks"), "came from a table"),
        (("import", "p", table, "--column", "label=colour"), "NAME=ROLE"),
        (("import", "p", table, "--well-column", "nothing"), "no columns named “nothing”"),
    ]:
        refused = run(*words)
        assert (refused.exit_code > 0, reason in refused.stderr) == (True, True)


def test_each_row_has_a_picture_of_its_own(lab):
    crops = {lab.call("GET", f"/cells/{c['cell']}/crop.png").content for c in lab.cells()[:9]}
    assert [Image.open(io.BytesIO(crop)).size for crop in crops] == [(192, 192)] * 9


def test_changing_outlines_is_refused(lab):
    for method, path, body in [
        ("PUT", "/outlines", {}),
        ("POST", "/images/1/corrections", {"action": "add", "points": [[1, 1]]}),
    ]:
        assert "came from a table" in lab.client.request(method, API + path, json=body).text


def get_paths(app):
    """Of every page and call, with 1 for every id but a stage's."""
    for route in iter_route_contexts(app.routes):
        if "GET" in (route.methods or ()):
            path = route.path.replace("{name}", "p")
            yield re.sub(r"\{(\w+)\}", lambda m: "1" if "stage" not in m[1] else "2", path)


@pytest.mark.parametrize("without", ["^$", "Image|Metadata|Location|Object|label"])
def test_no_page_or_call_fails_on_a_tables_project(empty_lab, tmp_path, without):
    empty_lab.import_(write(tmp_path / "t.csv", cells(), without))
    empty_lab.set_stages(*STAGES, "resting", "active")
    empty_lab.label(empty_lab.take(3), "round")
    if without == "^$":
        empty_lab.post("/snapshots", name="first")
    empty_lab.work()
    answers = {path: empty_lab.client.get(path) for path in get_paths(empty_lab.app)}
    assert [path for path, answer in answers.items() if answer.status_code >= 500] == []
    for path in ("/projects/p/queue", "/projects/p/images/1", f"{API}/report.html"):
        assert answers[path].status_code == 200
    for tail in ("masks.zip", "images/1/picture.png", "images/1/polygons", "images/1/preview.png"):
        assert "came from a table" in answers[f"{API}/{tail}"].text
    shown = (a for a in answers.values() if re.search("html|json|csv", a.headers["content-type"]))
    assert [str(a.url) for a in shown if re.search(r"(?i)[\s>,:]nan\b", a.text)] == []
    assert all(snapshot["taken_at"] for snapshot in empty_lab.get("/snapshots")["snapshots"])


def test_a_large_image_is_read_in_pieces(empty_lab, tmp_path):
    lab = empty_lab
    lab.import_(write(tmp_path / "small.csv", cells(1, 9), "Image|Metadata"))
    lab.import_(write(tmp_path / "large.csv", cells(), "Image|Metadata"))
    with lab.site.database.read() as session:
        reader = CellReader(session, lab.site.folder, session.get(Project, lab.project.id))
        pieces, (whole,) = list(reader.parts(50)), reader.parts(1_000)
    assert [len(piece.ids) for piece in pieces] == [9, 50, 50, 20]
    for column in map(attrgetter, ("ids", "records", "calls.stages", "calls.sources")):
        assert np.array_equal(np.concatenate(list(map(column, pieces))), column(whole))


def test_cell_lines_are_not_pooled_and_their_wells_take_more_images(empty_lab, tmp_path):
    for image in (1, 2):
        records = (
            {"image": f"{well}-{image}", "plate": "P", "well": well, "area": image + n / 7}
            | {"drug": "Noc", "Metadata_CellLine": line}
            for n, (well, line) in enumerate([("B2", "HeLa"), ("B3", "RPE")] * 2)
        )
        write(tmp_path / f"{image}.csv", records)
        assert empty_lab.import_(tmp_path / f"{image}.csv")["cells"] == 4
    found = Counter((cell["well"], cell["treatment"]) for cell in empty_lab.cells())
    assert found == {("B02", "Noc [HeLa]"): 4, ("B03", "Noc [RPE]"): 4}
