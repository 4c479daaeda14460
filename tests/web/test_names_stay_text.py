from html.parser import HTMLParser
from io import BytesIO
from urllib.parse import urlsplit

import pytest
from openpyxl import load_workbook

from celltally.services.installation import open_installation
from tests.databases import settings_for
from tests.furnished import FORMULA, MARKUP, Furnished
from tests.lab import Lab, rows


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.injected = "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        names = {name for name, _ in attributes}
        if "injected" in names or (tag == "script" and not names):
            self.injected.append(self.get_starttag_text())

    def handle_data(self, data):
        self.text += data


def answers(name, folder, wanted):
    """Of the GET routes that `wanted` picks, by address, as the account of this name gets them."""
    with open_installation(settings_for(folder / "data")) as site:
        project = Furnished(Lab(site), name, folder / "images")
        return {url: project.colleague.get(url) for url in project.addresses() if wanted(url)}


def is_page(url):
    return not url.startswith("/api/") or url.endswith((".html", ".svg"))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    return answers(FORMULA, folder, lambda url: url.endswith((".csv", ".xlsx")))


def test_markup_stays_text_on_every_page(tmp_path):
    got = answers(MARKUP, tmp_path, is_page)
    assert {url: answer.text for url, answer in got.items() if not answer.is_success} == {}
    pages = {url: Page(answer.text) for url, answer in got.items()}
    assert {url: page.injected for url, page in pages.items() if page.injected} == {}
    showing = {urlsplit(url).path.split("/")[-1] for url in pages if MARKUP in pages[url].text}
    assert showing >= {"", "accounts", "tokens", "team", "counts", "report.html", "figure.svg"}


def test_a_formula_stays_text_in_every_csv(tables):
    guarded = set()
    for url in (url for url in tables if url.endswith(".csv")):
        assert tables[url].is_success, url
        for row in rows(tables[url].content.decode("utf-8-sig")):
            assert [value for value in (*row, *row.values()) if value.startswith("=")] == [], url
            guarded |= {column for column in row if row[column].startswith(f"'{FORMULA}")}
    assert guarded >= {"image", "stage", "treatment", "labeller", "person", "note"}


def test_a_formula_stays_text_in_every_workbook(tables):
    books = [load_workbook(BytesIO(tables[url].content)) for url in tables if url.endswith(".xlsx")]
    cells = [cell for book in books for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=")} == {"s"}
