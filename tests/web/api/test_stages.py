import pytest

from tests.lab import API


def put(lab, *stages):
    return lab.client.put(f"{API}/stages", json={"stages": list(stages)})


def test_stages_get_their_own_colours_and_keys(empty_lab):
    stages = put(empty_lab, {"name": "G1", "parent": "interphase"}, {"name": "M"}).json()["stages"]
    assert [(s["name"], s["parent"], s["key"]) for s in stages] == [
        ("G1", "interphase", "1"),
        ("M", None, "2"),
        ("interphase", None, "3"),
        ("not a cell", None, "0"),
    ]
    assert len({stage["colour"] for stage in stages}) == 4
    assert empty_lab.get()["stages"] == stages


@pytest.mark.parametrize(
    "stages",
    [
        [{"name": " "}],
        [{"name": "a"}, {"name": "A "}],
        [{"name": "a", "parent": "a"}],
        [{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}],
        [{"name": "a", "parent": "b"}, {"name": "b", "parent": "c"}, {"name": "c", "parent": "d"}],
        [{"name": "a", "parent": "not a cell"}],
        [{"name": "a", "colour": "red;"}],
        [{"name": "a", "key": "12"}],
        [{"name": str(n)} for n in range(300)],
    ],
)
def test_a_bad_list_changes_nothing(lab, stages):
    before = lab.get("/stages")
    assert put(lab, *stages).status_code == 422
    assert lab.get("/stages") == before


def test_a_stage_with_labels_cannot_be_left_out(trained_lab):
    response = put(trained_lab, {"name": "mature"})
    assert (response.status_code, "labels" in response.json()["detail"]) == (409, True)


def test_renaming_keeps_labels_and_predictions(trained_lab):
    first, before = trained_lab.get()["stages"][0], trained_lab.counts()[0]
    trained_lab.call("PUT", f"/stages/{first['id']}", json={"name": "early"})
    assert trained_lab.counts()[0] == before | {"stage": "early"}


def test_a_stage_with_no_labels_does_not_shift_the_names(lab):
    cells = lab.cells()
    lab.label(cells[:5], "immature")
    lab.label(cells[5:10], "mature")
    lab.work()
    assert {cell["stage"] for cell in lab.cells()} == {"immature", "mature"}


def test_a_removed_stage_is_no_longer_predicted(trained_lab):
    lab = trained_lab
    lab.label(
        [c for c in lab.cells() if (c["stage"], c["source"]) == ("mature", "human")], "immature"
    )
    lab.set_stages("beginning", "immature")
    assert sum(row["count"] for row in lab.counts()) == 30
    lab.work()
    assert {cell["stage"] for cell in lab.cells()} == {"beginning", "immature"}
