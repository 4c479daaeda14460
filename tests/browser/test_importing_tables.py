from playwright.sync_api import expect

from tests.browser.acting import click


def test_a_person_picks_the_label_column_and_then_labels_rows(page, empty_project, tmp_path):
    lines = (f"{n},{n % 2 * 9 + n / 50},{n % 7}.5,{'ab'[n % 2] * (n < 6)}\n" for n in range(40))
    (table := tmp_path / "cells.csv").write_text("row,<b>size</b>,age,Kind\n" + "".join(lines))
    empty_project.open("images")
    page.locator("#files").set_input_files(table)
    click(page, "Import")
    expect(page.get_by_label("Role of row")).to_have_value("ignore")
    expect(page.get_by_label("Role of <b>size</b>")).to_have_value("feature")
    page.get_by_label("Role of Kind").select_option("label")
    page.get_by_label("Role of age").select_option("ignore")
    expect(page.locator("#columns-summary")).to_have_text("1 feature")
    click(page, "Import the table")
    expect(page.locator("#reports")).to_contain_text("Left out (ignored as you asked): age.")
    expect(page.locator("#reports .badge").first).to_have_text("done")
    assert sorted(empty_project.labels().values()) == list("aaabbb")
    empty_project.open("queue")
    expect(page.locator("#cells img").first).to_have_js_property("naturalWidth", 192)


def test_cancelling_imports_nothing(page, empty_project, tmp_path):
    (table := tmp_path / "cells.csv").write_text("size,age\n1.5,2\n")
    empty_project.open("images")
    page.locator("#files").set_input_files(table)
    click(page, "Import")
    click(page, "Cancel")
    expect(page.locator("#chosen")).to_be_hidden()
    assert empty_project.cells() == {}
