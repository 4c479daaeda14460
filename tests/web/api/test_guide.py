from tests.lab import API, squares, write_fields, write_image, write_mask


def step(client):
    answer = client.get(f"{API}/guide").json()
    return answer["next"], answer["yours"]


def test_each_role_is_told_its_next_step(empty_lab, tmp_path):
    lab = empty_lab
    people = lab.client, lab.client_as("l", "labeller"), lab.client_as("v", "viewer")
    assert list(map(step, people)) == [("images", True), ("images", False), ("images", False)]
    assert "Waiting for a manager to import images" in people[1].get("/projects/p/jobs").text
    lab.start_import(write_fields(tmp_path / "images", 1))
    assert lab.get("/guide")["busy"]
    lab.work()
    lab.set_stages("a", "b")
    assert list(map(step, people)) == [("outlines", True), ("labels", True), ("labels", False)]
    assert lab.call("PATCH", "/guide", json={"outlines_checked": True}).json()["next"] == "labels"
    lab.client.get("/projects/p/counts")  # too early to end the steps
    lab.label(lab.cells()[:20], lambda cell: "ab"[int(cell["cell"]) % 2])
    assert lab.get("/guide")["busy"]
    lab.work()
    assert list(map(step, people)) == [("counts", True)] * 3
    lab.client.get("/projects/p/counts")
    assert lab.get("/guide")["next"] is None
    assert "First steps" not in lab.client.get("/projects/p/images").text


def test_a_labelled_table_leads_straight_to_the_counts(empty_lab, tmp_path):
    lines = (f"{n},{n * n % 7},{'ab'[n % 2]}" for n in range(12))
    (tmp_path / "t.csv").write_text("\n".join(["area,ratio,label", *lines]))
    empty_lab.import_(tmp_path / "t.csv")
    done = {"images": True, "stages": True, "labels": True, "counts": False}
    assert empty_lab.get("/guide")["done"] == done


def test_peoples_own_masks_need_no_check(empty_lab, tmp_path):
    empty_lab.import_(write_image(tmp_path), masks=write_mask(tmp_path, squares([1, 2])))
    assert step(empty_lab.client) == ("stages", True)
