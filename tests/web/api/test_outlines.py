import pytest

from celltally.worker import sweeping
from tests.lab import API, open_lab, squares, write_image, write_mask


@pytest.fixture(scope="module")
def grid_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    with open_lab(folder / "data") as lab:
        lab.import_(write_image(folder), masks=write_mask(folder, squares(range(1, 31))))
        lab.set_stages("odd", "even")
        lab.label(lab.cells(), lambda cell: ["even", "odd"][int(cell["mask_number"]) % 2])
        lab.work()
    return folder / "data"


@pytest.fixture
def grid(grid_folder, tmp_path):
    """Thirty labelled squares."""
    with open_lab(tmp_path / "data", grid_folder) as lab:
        yield lab


def labelled(lab):
    return {int(c["cell"]): c["stage"] for c in lab.cells() if c["source"] == "human"}


def split_one_and_merge_two():
    mask = squares([40 - n for n in range(30)])
    mask[2:18, 12:18] = 99
    mask[2:18, 22:58] = 98
    return mask


def correct(lab, action, cells=(), points=(), image=1):
    body = {"action": action, "cells": list(cells), "points": list(points)}
    return lab.client.post(f"{API}/images/{image}/corrections", json=body)


def test_clear_labels_carry_over_and_doubtful_ones_are_listed(grid, tmp_path):
    before = labelled(grid)
    grid.import_(masks=write_mask(tmp_path, split_one_and_merge_two()))
    assert labelled(grid) == {cell: stage for cell, stage in before.items() if cell > 3}
    reviews = grid.get("/reviews")["reviews"]
    assert [(r["cell"], r["stage"], r["cause"], len(r["candidates"])) for r in reviews] == [
        (1, "odd", "split", 2),
        (2, "even", "merged", 1),
        (3, "odd", "merged", 1),
    ]
    assert grid.call("GET", "/cells/1/crop.png")
    assert (grid.get()["labels"], sum(row["count"] for row in grid.counts())) == (27, 30)

    grid.call("POST", "/reviews/1", json={"cells": reviews[0]["candidates"]})
    grid.call("POST", "/reviews/2", json={"cells": []})
    assert [labelled(grid)[cell] for cell in reviews[0]["candidates"]] == ["odd", "odd"]
    assert grid.get("/reviews")["total"] == grid.get("/outlines")["status"]["labels_to_review"] == 1


@pytest.mark.parametrize("mask", [split_one_and_merge_two(), squares([])], ids=["some", "all"])
def test_going_back_to_the_old_outlines_brings_the_labels_back(grid, tmp_path, mask):
    before = labelled(grid)
    grid.import_(masks=write_mask(tmp_path, mask))
    grid.import_(masks=write_mask(tmp_path, squares(range(1, 31))))
    assert (labelled(grid), grid.get("/reviews")["total"]) == (before, 0)


def test_a_label_for_an_outline_that_has_just_gone_is_kept_for_review(empty_lab, tmp_path):
    empty_lab.import_(write_image(tmp_path), masks=write_mask(tmp_path, squares([1, 2])))
    shown = empty_lab.take(2)
    empty_lab.import_(masks=write_mask(tmp_path, squares([1])))
    empty_lab.label(shown, "not a cell")
    assert [review["cause"] for review in empty_lab.get("/reviews")["reviews"]] == ["lost"]


@pytest.mark.parametrize(
    ("action", "cells", "points", "change", "lost"),
    [
        ("remove", [5], [], -1, {5}),
        ("merge", [5, 6], [], -1, {5, 6}),
        ("split", [1], [[0, 0], [20, 20]], 1, {1}),
        ("add", [], [[300, 300], [320, 300], [310, 330]], 1, set()),
        ("add", [], [[300, 300]], 1, set()),
    ],
)
def test_a_correction_changes_only_its_cells(grid, action, cells, points, change, lost):
    before = labelled(grid)
    assert correct(grid, action, cells, points).status_code == 204
    assert len(grid.cells()) == grid.counts()[0]["total"] == 30 + change
    assert labelled(grid) == {cell: stage for cell, stage in before.items() if cell not in lost}
    assert {review["cell"] for review in grid.get("/reviews")["reviews"]} == lost
    grid.work()
    assert "none" not in {cell["source"] for cell in grid.cells()}


@pytest.mark.parametrize(
    ("action", "cells", "points"),
    [
        ("split", [1], [[0, 0], [8, 8]]),
        ("merge", [1], []),
        ("remove", [999], []),
        ("add", [], [[10, 10]]),
        ("add", [], [[-5, 9000]]),
        ("add", [], []),
    ],
)
def test_a_correction_that_makes_no_sense_changes_nothing(grid, action, cells, points):
    before = grid.cells()
    assert correct(grid, action, cells, points).status_code in (404, 422)
    assert grid.cells() == before


def test_a_click_on_a_missed_cell_finds_its_outline(lab):
    cell = next(cell for cell in lab.cells() if cell["on_border"] == "0")
    place = [float(cell["x"]), float(cell["y"])]
    correct(lab, "remove", [int(cell["cell"])])
    correct(lab, "add", points=[place])
    added = max(lab.cells(), key=lambda cell: int(cell["cell"]))
    assert [float(added["x"]), float(added["y"])] == pytest.approx(place, abs=3)


def test_new_settings_keep_labels_and_corrected_images(trained_lab, monkeypatch):
    lab = trained_lab
    correct(lab, "remove", [int(next(c for c in lab.cells() if c["source"] != "human")["cell"])])
    before, edited = labelled(lab), lab.get("/images/1/cells")["cells"]
    lab.call("PUT", "/outlines", json={"method": "paper"})
    assert lab.get("/outlines")["status"]["outdated"] == 3
    lab.work()
    status = lab.get("/outlines")["status"]
    assert (status["outdated"], status["edited"], status["sets"][0]["method"]) == (0, 1, "paper")
    assert [c["x"] for c in lab.get("/images/1/cells")["cells"]] == [c["x"] for c in edited]
    assert labelled(lab).items() <= before.items()
    assert len(labelled(lab)) + status["labels_to_review"] == 30
    assert len(labelled(lab)) >= 27

    lab.call("PUT", "/outlines", json={"replace_edited": True})
    lab.work()
    assert len(lab.get("/images/1/cells")["cells"]) == len(edited) + 1
    monkeypatch.setattr(sweeping, "TASK_SECONDS", -1)
    sweeping.sweep(lab.site)
    assert len(list((lab.site.folder.root / "blocks").iterdir())) == 1
    assert lab.call("GET", "/features.csv").text.count("\n") == lab.get()["cells"] + 1


@pytest.mark.parametrize("settings", [{}, {"method": "paper"}, {"size": 3, "sensitivity": -1}])
def test_the_preview_shows_what_applying_gives(lab, settings):
    before = lab.cells()
    shown = lab.call("GET", "/images/1/preview.png", params=settings).headers["x-cells"]
    assert lab.cells() == before
    lab.call("PUT", "/outlines", json=settings)
    lab.work()
    assert int(shown) == len(lab.get("/images/1/cells")["cells"])


def test_a_channel_that_the_images_lack_is_refused(lab):
    assert lab.client.put(f"{API}/outlines", json={"nucleus_channel": 2}).status_code == 422


def test_border_cells_are_flagged_and_can_be_left_out(empty_lab, tmp_path):
    mask = squares([1, 2, 3])
    mask[0:5, 2:18] = 1
    empty_lab.import_(write_image(tmp_path), masks=write_mask(tmp_path, mask))
    assert [cell["on_border"] for cell in empty_lab.cells()] == ["1", "0", "0"]
    empty_lab.call("PATCH", "/settings", json={"count_border": False})
    assert len(empty_lab.cells()) == empty_lab.counts()[0]["total"] == 2
    assert {c["id"] for c in empty_lab.take(3)} == {int(c["cell"]) for c in empty_lab.cells()}
    empty_lab.call("PATCH", "/settings", json={"count_border": True})
    assert len(empty_lab.take(3)) == 1
