from tests.lab import API, true_stage


def examples(client):
    return {row["stage"]: row["cells"] for row in client.get(f"{API}/examples").json()["stages"]}


def test_examples_are_labelled_cells_and_a_slip_is_not_among_them(lab):
    assert not any(examples(lab.client).values())
    cells = lab.cells()[:150]
    given = {int(cell["cell"]): true_stage(cell) for cell in cells}
    slip = next(id_ for id_, stage in given.items() if stage == "beginning")
    given[slip] = "mature"
    lab.label(cells, lambda cell: given[int(cell["cell"])])
    lab.work()
    listed = examples(lab.client)
    assert listed.pop("not a cell") == []
    for stage, ids in listed.items():
        assert [given[id_] for id_ in ids] == [stage] * 6
    assert slip not in listed["mature"]


def test_a_cell_that_awaits_my_second_opinion_is_no_example_for_me(lab):
    cells, other = lab.cells()[:3], lab.client_as("other", "labeller")
    lab.label(cells, "mature")
    assert len(examples(other)["mature"]) == 3
    lab.call("PUT", "/agreement", json={"second_share": 1})
    assert examples(other)["mature"] == []
    assert len(examples(lab.client)["mature"]) == 3
