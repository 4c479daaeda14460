import re

from celltally.web import static_files


def test_a_page_names_scripts_that_a_browser_may_keep(empty_lab):
    named = re.findall(r'="(/static/[^"]*)"', empty_lab.client.get("/projects/p/images").text)
    assert len(named) > 5
    for address in named:
        answer = empty_lab.client.get(address)
        assert (answer.status_code, answer.headers["cache-control"][-9:]) == (200, "immutable")


def test_the_address_changes_with_any_file(tmp_path, monkeypatch):
    monkeypatch.setattr(static_files, "STATIC", tmp_path)
    found = set()
    for text in ("one", "two", "one"):
        (tmp_path / "a.js").write_text(text)
        found.add(static_files.lasting_address.__wrapped__())
    assert len(found) == 2
