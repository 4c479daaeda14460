import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from sqlalchemy import func, select

from celltally.db.tables import Base, Label, User
from celltally.services import contributions, merging
from celltally.worker import learning, sweeping
from celltally.worker.loop import attempt
from celltally.worker.run import Run
from tests.lab import API, fields, rows, squares, write_fields, write_image, write_mask

EXPORTS = ("counts.csv?by=image", "counts.csv?by=well", "cells.csv", "labels.csv", "features.csv")
DELETED = "/api/v1/deleted-projects"

pytestmark = pytest.mark.usefixtures("no_figures")


def exports(lab, **params):
    tables = {
        path: rows(lab.call("GET", f"/{path}", params=params or None).text) for path in EXPORTS
    }
    return {
        path: [{k: v for k, v in row.items() if "model" not in k} for row in table]
        for path, table in tables.items()
    }


def delete(lab, **choice):
    return lab.post("/deleted-images", confirm=True, **choice)


def restore(lab, gone):
    return lab.client.post(f"{API}/deleted-images/{gone['id']}/restore")


def labels(lab):
    table = rows(lab.call("GET", "/labels.csv").text)
    return sorted((row["image"], row["x"], row["y"], row["label"]) for row in table)


def sweep(lab, monkeypatch):
    monkeypatch.setattr(sweeping, "READER_SECONDS", 0)
    monkeypatch.setattr(sweeping, "TASK_SECONDS", 0)
    for _ in range(3):
        sweeping.sweep(lab.site)


def row_counts(lab):
    with lab.site.database.read() as session:
        tables = Base.metadata.tables.items()
        return {name: session.scalar(select(func.count()).select_from(t)) for name, t in tables}


def files(lab, shelf):
    return len(list(lab.site.folder.path(shelf, "").iterdir()))


def test_deleted_images_leave_everything_at_once_and_come_back_the_same(trained_lab):
    lab = trained_lab
    lab.post("/snapshots", name="before")
    lab.work()
    before, counts, frozen = exports(lab), lab.counts(), exports(lab, snapshot="before")
    chosen = lab.get("/images")["images"][:2]
    names = {image["name"] for image in chosen}
    held = sum(label[0] in names for label in labels(lab))
    assert 0 < held < 30

    asked = lab.client.post(f"{API}/deleted-images", json={"images": [i["id"] for i in chosen]})
    assert (asked.status_code, f": {held}." in asked.text) == (409, True)
    gone = delete(lab, images=[image["id"] for image in chosen])
    assert (gone["images"], gone["labels"], gone["deleted_by"]) == (2, held, "admin")
    assert lab.get("/deleted-images")["deleted"] == [gone]
    for table in exports(lab).values():
        assert table
        assert not any(names & set(row.values()) for row in table)
    assert len({row["group"] for row in lab.get("/counts", by="well")["rows"]}) == 1
    left = len(before["cells.csv"]) - gone["cells"]
    assert sum(row["count"] for row in lab.counts()) == lab.get("/cells")["total"] == left
    assert len(zipfile.ZipFile(io.BytesIO(lab.call("GET", "/masks.zip").content)).namelist()) == 2
    assert not names & {cell["image"] for cell in lab.take(200, any_cell=True)}
    assert lab.client.get(f"{API}/images/{chosen[0]['id']}/cells").status_code == 404
    lab.work()
    assert lab.get()["model"]["labels"] == 30 - held
    assert exports(lab, snapshot="before") == frozen

    assert restore(lab, gone).is_success
    lab.work()
    assert (exports(lab), lab.counts()) == (before, counts)
    assert lab.get("/deleted-images")["deleted"] == []
    assert restore(lab, gone).status_code == 404


def test_a_file_imported_again_gets_its_labels_back_with_no_second_cell(trained_lab, tmp_path):
    lab, before, size = trained_lab, labels(trained_lab), trained_lab.get()["cells"]
    gone = delete(lab, import_id=1)
    lab.work()
    assert (lab.get()["cells"], lab.get()["model"]) == (0, None)
    assert lab.import_(write_fields(tmp_path / "again", 3))["images"] == 3
    image, x, y, _ = before[0]
    twin = next(c for c in lab.cells() if (c["image"], c["x"], c["y"]) == (image, x, y))
    lab.label([twin], "not a cell")

    assert restore(lab, gone).is_success
    lab.work()
    assert (lab.get()["images"], lab.get()["cells"]) == (4, size)
    assert labels(lab) == [(image, x, y, "not a cell"), *before[1:]]


def test_labels_that_fit_no_cell_of_the_new_image_wait_for_review(empty_lab, tmp_path, monkeypatch):
    lab, images = empty_lab, write_image(tmp_path)
    lab.import_(images, masks=write_mask(tmp_path, squares([1, 2, 3])))
    lab.set_stages("a", "b")
    lab.label(lab.cells(), "a")
    gone = delete(lab, import_id=1)
    lab.import_(images, masks=write_mask(tmp_path, squares([1, 2])))
    assert restore(lab, gone).is_success
    sweep(lab, monkeypatch)
    assert (lab.get()["cells"], lab.get()["labels"], row_counts(lab)["images"]) == (2, 2, 1)
    assert [review["cause"] for review in lab.get("/reviews")["reviews"]] == ["lost"]
    assert row_counts(lab)["labels"] == 3


def test_another_plate_in_the_same_well_is_not_pooled_with_the_deleted_one(lab, tmp_path):
    first = lab.get("/images")["images"][0]
    gone = delete(lab, images=[first["id"]])
    tifffile.imwrite(tmp_path / first["name"], fields()[3].pixels[0])
    lab.import_(tmp_path / first["name"])
    assert "taken its place" in restore(lab, gone).json()["detail"]


def write_table(path, image=lambda row: row % 2):
    values = np.random.default_rng(0).random((40, 2))
    lines = (f"f{image(n)},{a},{b},{'ab'[n % 4 // 2]}" for n, (a, b) in enumerate(values))
    path.write_text("\n".join(["image,area,ratio,label", *lines]))
    return path


def test_part_of_a_table_is_imported_again_and_restored_once(empty_lab, tmp_path):
    lab, table = empty_lab, write_table(tmp_path / "cells.csv")
    lab.import_(table)
    gone = delete(lab, images=[lab.get("/images")["images"][0]["id"]])
    assert lab.import_(table)["cells"] == gone["cells"] == 20
    assert restore(lab, gone).is_success
    assert (lab.get()["cells"], lab.get()["labels"]) == (40, 40)


@pytest.mark.parametrize("cause", ["count twice", "other channels"])
def test_a_table_is_not_restored_beside_its_rows_or_beside_images(empty_lab, tmp_path, cause):
    lab = empty_lab
    lab.import_(write_table(tmp_path / "cells.csv"))
    gone = delete(lab, import_id=1)
    regrouped = write_table(tmp_path / "other.csv", lambda row: row % 3)
    assert lab.import_(regrouped if cause == "count twice" else write_image(tmp_path))["cells"]
    assert cause in restore(lab, gone).json()["detail"]
    delete(lab, import_id=2)
    assert restore(lab, gone).is_success
    assert (lab.get()["cells"], lab.get()["labels"]) == (40, 40)


def test_a_retrain_that_was_running_queues_no_deleted_cell(trained_lab, monkeypatch):
    lab, train = trained_lab, learning.train
    first = lab.get("/images")["images"][0]

    def train_while_deleting(*arguments):
        delete(lab, images=[first["id"]])
        return train(*arguments)

    monkeypatch.setattr(learning, "train", train_while_deleting)
    lab.call("POST", "/train")
    with ThreadPoolExecutor(1) as executor:
        attempt(Run(lab.site, lab.claim("train"), executor))
    offered = {cell["image"] for cell in lab.take(200, any_cell=True)}
    assert offered
    assert first["name"] not in offered


def test_a_batch_with_a_deleted_cell_saves_its_other_labels(lab):
    batch = lab.take(24)
    delete(lab, images=[batch[0]["image_id"]])
    others = sum(cell["image_id"] != batch[0]["image_id"] for cell in batch)
    assert lab.label(batch) == lab.get()["labels"] == others > 0
    assert lab.post("/labels/clear", cells=[cell["id"] for cell in batch])["changed"] == others


def test_a_stage_that_is_brought_back_leaves_deleted_labels_deleted(trained_lab):
    lab, before = trained_lab, labels(trained_lab)
    stage = next(s["id"] for s in lab.get("/stages")["stages"] if s["name"] == before[0][3])
    with lab.site.database.write() as session:
        merging.merge_stage(session, lab.project, session.get_one(User, 1), stage, None)
    gone = delete(lab, import_id=1)
    with lab.site.database.write() as session:
        merging.undo(session, lab.project, session.get_one(User, 1), 1)
    assert labels(lab) == []
    assert restore(lab, gone).is_success
    assert labels(lab) == before


def test_withdrawing_a_person_reaches_their_labels_in_deleted_images(trained_lab):
    lab, gone = trained_lab, delete(trained_lab, images=[1, 2])
    with lab.site.database.write() as session:
        assert contributions.withdraw(session, lab.project, session.get_one(User, 1), 1) == 30
    assert restore(lab, gone).is_success
    assert labels(lab) == []


def test_restored_images_catch_up_with_new_outline_settings(lab):
    gone = delete(lab, images=[1])
    lab.call("PUT", "/outlines", json={"method": "paper"})
    lab.work()
    assert restore(lab, gone).is_success
    assert "segment" in {j["kind"] for j in lab.get("/jobs")["jobs"] if j["state"] == "waiting"}


def test_a_deleted_project_is_invisible_and_comes_back_with_its_jobs(trained_lab):
    lab, before = trained_lab, exports(trained_lab)
    labeller = lab.client_as("labeller", "labeller")
    lab.call("POST", "/train")
    assert ": 30." in lab.client.delete(API).json()["detail"]
    gone = lab.call("DELETE", "?confirm=true").json()
    assert (
        lab.client.get(API).status_code == lab.client.get("/projects/p/counts").status_code == 404
    )
    assert lab.client.get("/api/v1/projects").json() == {"projects": []}
    assert lab.claim("train") is None
    assert labeller.get(DELETED).json() == {"deleted": []}
    assert labeller.post(f"{DELETED}/{gone['id']}/restore").status_code == 404
    assert labeller.delete(f"{DELETED}/{gone['id']}?confirm=true").status_code == 404

    assert lab.client.post("/api/v1/projects", json={"name": "p"}).is_success
    assert lab.client.post(f"{DELETED}/{gone['id']}/restore").json() == {"name": "p (2)"}
    assert lab.client.patch(f"{API} (2)", json={"name": "p"}).status_code == 409
    lab.call("PATCH", "", json={"name": "newer"})
    assert lab.client.patch(f"{API} (2)", json={"name": "p"}).is_success
    assert lab.get()["jobs"] == 1
    assert exports(lab) == before
    assert labeller.get(API).is_success


def test_only_deleting_for_good_frees_rows_and_files(trained_lab, monkeypatch):
    lab = trained_lab
    lab.post("/snapshots", name="kept")
    lab.work()
    frozen, gone = exports(lab, snapshot="kept"), delete(lab, import_id=1)
    sweep(lab, monkeypatch)
    assert (row_counts(lab)["votes"], files(lab, "pixels") > 0) == (30, True)
    for_good = f"{API}/deleted-images/{gone['id']}"
    assert "cannot be undone" in lab.client.delete(for_good).text
    assert lab.client.delete(f"{for_good}?confirm=true").is_success
    assert restore(lab, gone).status_code == 404
    sweep(lab, monkeypatch)
    left = row_counts(lab)
    assert [left[name] for name in ("images", "cells", "labels", "votes")] == [0, 0, 0, 0]
    assert files(lab, "pixels") == 0
    assert exports(lab, snapshot="kept") == frozen


def test_a_purged_project_leaves_no_row_or_file_and_spares_others(
    trained_lab, tmp_path, monkeypatch
):
    lab = trained_lab
    lab.post("/snapshots", name="s")
    lab.take(5, any_cell=True)
    delete(lab, images=[1])
    lab.work()
    gone = lab.call("DELETE", "?confirm=true").json()
    other = type(lab)(lab.site)
    other.import_(write_fields(tmp_path / "other", 1))
    other.set_stages("a")
    other.label(other.cells()[:3], "a")
    before = exports(other)
    assert lab.client.delete(f"{DELETED}/{gone['id']}").status_code == 409
    assert lab.client.delete(f"{DELETED}/{gone['id']}?confirm=true").is_success
    sweep(lab, monkeypatch)
    assert exports(other) == before
    with lab.site.database.read() as session:
        assert session.scalar(select(func.count(Label.id))) == 3
        for table in Base.metadata.tables.values():
            if "project_id" in table.c:
                assert set(session.scalars(select(table.c.project_id))) <= {other.project.id, None}
    shelves = ("pixels", "blocks", "models", "scores", "snapshots")
    assert [files(lab, shelf) for shelf in shelves] == [1, 1, 0, 0, 0]


def test_every_table_can_be_reached_by_a_purge():
    """It follows foreign keys to `id`, so a row that names its owner needs one."""
    for table in Base.metadata.tables.values():
        assert {key.column.name for key in table.foreign_keys} <= {"id"}, table.name
        for name in {"project_id", "image_id", "cell_id"} & set(table.c.keys()):
            assert table.c[name].foreign_keys, (table.name, name)


def test_only_this_projects_images_can_be_chosen(lab):
    lab.client.post("/api/v1/projects", json={"name": "other"})
    for path, body, status in [
        ("/api/v1/projects/other", {"images": [1]}, 404),
        ("/api/v1/projects/other", {"import_id": 1}, 404),
        (API, {"images": [1, 99]}, 404),
        (API, {}, 422),
    ]:
        assert lab.client.post(f"{path}/deleted-images", json=body).status_code == status
    assert lab.get()["images"] == 4
