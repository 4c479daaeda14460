from playwright.sync_api import expect


def give(project, stages):
    labels = [{"cell": cell, "stage": stage} for cell, stage in stages.items()]
    project.call("POST", "/labels", {"labels": labels})


def test_a_removed_stage_comes_back_with_its_labels(page, project, fields):
    given = dict(list(project.true_stages(fields).items())[::8])
    give(project, given)
    project.open("stages")
    page.get_by_role("link", name="Remove mature").click()
    page.get_by_role("button", name="Remove the stage").click()
    expect(page.locator("#last-change")).to_contain_text("removed with its labels")
    assert "mature" not in project.labels().values()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Name of mature")).to_be_visible()
    assert project.labels() == given


def test_a_conflict_with_an_imported_label_is_settled_by_key(page, project, fields):
    cell = min(project.true_stages(fields))
    give(project, {cell: "mature"})
    points = project.call("GET", "/labels.csv").body().replace(b"mature", b"beginning")
    path = f"/imports/{project.call('POST', '/imports', {}).json()['id']}"
    project.call("PUT", f"{path}/files", points, name="points.csv", role="labels")
    project.call("POST", f"{path}/start")
    project.settle()
    project.open("agreement")
    page.get_by_role("link", name="Settle 1 conflict").click()
    expect(page.locator("#votes")).to_contain_text("beginning")
    page.wait_for_load_state()
    page.keyboard.press("2")
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    assert project.labels() == {cell: "immature"}
    project.open("agreement")
    page.get_by_role("link", name="Withdraw the labels of (imported)").click()
    page.get_by_role("button", name="Withdraw the labels").click()
    page.get_by_role("button", name="Restore 1 withdrawn label").click()
    project.open(f"cells/{cell}")
    expect(page.locator("#history tbody tr")).to_have_count(5)
