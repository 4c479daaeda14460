import time

import numpy as np
import pytest
from sqlalchemy import select, update

from celltally.db.tables import Block, Job, SketchFile
from celltally.services import likeness
from celltally.services.images import stored_block
from celltally.storage.blocks import save_descriptions
from celltally.storage.sketches import Sketcher
from celltally.worker.sweeping import sweep
from tests.lab import API, true_stage, write_fields


def found(lab, **wanted):
    return [cell["id"] for cell in lab.get("/cells", limit=1000, **wanted)["cells"]]


def sketch_keys(lab):
    with lab.site.database.read() as session:
        return likeness.sketch_keys(session, lab.project)


def remove_a_cell(lab):
    gone, kept = (cell["id"] for cell in lab.get("/images/1/cells")["cells"][:2])
    lab.call("POST", "/images/1/corrections", json={"action": "remove", "cells": [gone]})
    return gone, kept


@pytest.mark.parametrize("border", [True, False])
def test_each_source_of_each_stage_has_the_cells_of_the_counts_and_the_table(trained_lab, border):
    lab = trained_lab
    lab.call("PATCH", "/settings", json={"count_border": border})
    remove_a_cell(lab)  # so that one image has no predictions
    table = [cell for cell in lab.cells() if border or cell["on_border"] == "0"]
    for row in lab.counts():
        for source in ("human", "auto", "provisional", "uncertain"):
            ours = (c for c in table if (c["stage"], c["source"]) == (row["stage"], source))
            cells = found(lab, stage=row["stage"], source=source)
            assert (cells, len(cells)) == ([int(c["cell"]) for c in ours], row[source])
    assert len(found(lab, source="none")) == row["unclassified"] > 0
    assert lab.get("/cells")["total"] == row["total"]
    for wanted in ({}, {"source": "none"}, {"stage": "mature"}, {"min_confidence": 0.5}):
        whole = found(lab, **wanted)
        for offset in (1, len(whole) // 2, len(whole) - 1, len(whole)):
            page = lab.get("/cells", offset=offset, limit=40, **wanted)
            assert [cell["id"] for cell in page["cells"]] == whole[offset : offset + 40]
            assert page["total"] == len(whole)


def test_a_range_of_confidence_includes_its_ends_and_no_labelled_cell(trained_lab):
    sureness = {c["id"]: c["confidence"] for c in trained_lab.get("/cells", limit=1000)["cells"]}
    values = sorted(filter(None, sureness.values()))
    low, high = values[10], values[60]
    within = [id_ for id_, value in sureness.items() if value and low <= value <= high]
    assert found(trained_lab, min_confidence=low, max_confidence=high) == within
    assert len(found(trained_lab, min_confidence=0)) == len(values) == len(sureness) - 30


def test_a_project_with_no_image_has_no_cell_of_any_confidence(empty_lab):
    assert found(empty_lab) == found(empty_lab, min_confidence=0.5) == []


def test_a_labeller_has_the_cells_whose_label_is_theirs(lab):
    lab.label([{"id": 1}, {"id": 2}], "not a cell")
    labels = [{"cell": cell, "stage": "mature"} for cell in (2, 3)]
    lab.client_as("<script>", "labeller").post(f"{API}/labels", json={"labels": labels})
    assert [found(lab, labeller=name) for name in ("Admin", "<script>", "x")] == [[1], [2, 3], []]
    assert "&lt;script&gt;</option>" in lab.client.get("/projects/p/cells").text


@pytest.mark.parametrize(
    "query",
    [
        *("source=sure", "min_confidence=90", "min_confidence=nan", "like=1&new=true"),
        *("min_confidence=0.9&max_confidence=0.5", "like=99999", f"like={2**64}"),
    ],
)
def test_a_bad_filter_is_refused(lab, query):
    assert lab.client.get(f"{API}/cells?{query}").is_client_error


def test_look_alikes_share_a_stage_before_there_is_a_model(lab):
    truth = {int(cell["cell"]): true_stage(cell) for cell in lab.cells()}
    nearest = {cell: found(lab, like=cell) for cell in list(truth)[::20]}
    assert all(sorted([cell, *others]) == sorted(truth) for cell, others in nearest.items())
    same = [[truth[other] == truth[cell] for other in others] for cell, others in nearest.items()]
    assert np.mean(np.array(same)[:, :5]) > np.mean(same) + 0.3


def test_filters_narrow_the_look_alikes_and_keep_their_order(trained_lab):
    mature = found(trained_lab, stage="mature")
    ranked = [cell for cell in found(trained_lab, like=5) if cell in mature]
    assert found(trained_lab, like=5, stage="mature") == ranked != []


def test_something_new_is_of_a_stage_that_nobody_has_labelled(lab):
    cells = lab.cells()
    assert len(set(found(lab, new=True))) == len(cells)
    lab.label([cell for cell in cells if true_stage(cell) != "mature"][::2])
    truth = {int(cell["cell"]): true_stage(cell) for cell in cells}
    new = found(lab, new=True)
    assert "mature" in [truth[cell] for cell in new[:3]]
    assert not set(new) & set(found(lab, source="human"))
    lab.label([{"id": new[0]}], None)
    assert new[0] not in found(lab, new=True)


def test_a_corrected_image_is_searched_at_once_and_sketched_alone(lab):
    (basis, (file,)), (gone, kept) = sketch_keys(lab), remove_a_cell(lab)
    at_once = found(lab, like=kept)
    assert len(at_once) == len(lab.cells()) - 1 and gone not in at_once
    assert lab.client.get(f"{API}/cells?like={gone}").status_code == 404
    lab.work()
    assert (sketch_keys(lab)[0], sketch_keys(lab)[1][1:]) == (basis, [file])
    assert found(lab, like=kept) == at_once


def test_before_the_worker_has_sketched_the_answer_says_what_it_left_out(
    empty_lab, tmp_path, monkeypatch
):
    lab = empty_lab
    assert lab.get("/cells", new=True) == {"total": 0, "unsearched": 0, "cells": []}
    lab.start_import(write_fields(tmp_path / "images", 1))
    lab.work("images")
    others = len(lab.cells()) - 1
    assert len(found(lab, like=1)) == others
    monkeypatch.setattr(likeness, "VALUES_AT_ONCE", 4_000)
    answer = lab.get("/cells", like=1)
    assert 0 < answer["total"] == others - answer["unsearched"] < others
    lab.work()
    assert lab.get("/cells", like=1)["total"] == others


def test_retrains_sketch_nothing(trained_lab):
    with trained_lab.site.database.read() as session:
        assert session.scalars(select(Job.kind)).all().count("sketch") == 1


def test_a_project_that_has_doubled_is_sketched_anew_and_the_old_files_go(empty_lab, tmp_path):
    lab = empty_lab
    lab.import_(write_fields(tmp_path / "images", 1))
    old = sketch_keys(lab)[0]
    lab.import_(write_fields(tmp_path / "images", 4))
    with lab.site.database.write() as session:
        session.execute(update(SketchFile).values(unused_since=SketchFile.unused_since - 100))
    sweep(lab.site)
    basis, files = sketch_keys(lab)
    assert basis != old
    assert set(lab.site.folder.keys("sketches", time.time() + 9)) == {basis, *files}


def test_the_rows_of_a_narrow_table_with_gaps_have_look_alikes(empty_lab, tmp_path):
    lines = [f"{n % 2 * 50 + n / 10},{n % 2 * 9 + 0.5},{'' if n == 4 else 1.5}" for n in range(40)]
    (tmp_path / "cells.csv").write_text("\n".join(["area,mean,flat", *lines]))
    empty_lab.import_(tmp_path / "cells.csv")
    assert found(empty_lab, like=1)[:19] == list(range(3, 41, 2))
    assert len(found(empty_lab, new=True)) == 40
    assert empty_lab.client.get("/projects/p/cells?like=1").is_success


def test_the_pretrained_view_joins_the_sketches_once_and_a_corrected_image_catches_up(lab):
    def describe_and_sketch():
        with lab.site.database.write() as session:
            for block in session.scalars(select(Block).filter_by(descriptions_key=None)):
                values = np.tanh(stored_block(block).features(lab.site.folder)[:, :8])
                block.descriptions_key = save_descriptions(lab.site.folder, np.float16(values))
        lab.post("/train")
        lab.work("train", "sketch")
        return sketch_keys(lab)

    basis, (file,) = describe_and_sketch()
    assert Sketcher.load(lab.site.folder, basis).pretrained
    kept = remove_a_cell(lab)[1]
    lab.work("train", "sketch")
    undescribed = sketch_keys(lab)[1][0]
    same, (described, old) = describe_and_sketch()
    assert (same, old) == (basis, file) and described != undescribed
    assert len(found(lab, like=kept)) == len(lab.cells()) - 1
