"""What a person, or their script, does in the browser tests."""

import csv
import time
from io import StringIO
from urllib.parse import quote

import numpy as np
from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES

NAME, PASSWORD = "Tester", "a long password"
PATIENCE = 120  # seconds


class Project:
    """A project as its page's own cookie sees it through the REST API."""

    def __init__(self, page, name):
        self.page, self.url = page, f"/projects/{quote(name, safe='')}"
        self.api = f"/api/v1{self.url}"

    def call(self, method, path="", /, data=None, **params):
        response = self.page.request.fetch(self.api + path, method=method, data=data, params=params)
        assert response.ok, response.text()
        return response

    def open(self, tab):
        self.page.goto(f"{self.url}/{tab}")

    def add_stages(self, names=STAGES):
        self.call("PUT", "/stages", {"stages": [{"name": name} for name in names]})

    def upload(self, files):
        path = f"/imports/{self.call('POST', '/imports', {}).json()['id']}"
        for name, file in files.items():
            self.call("PUT", f"{path}/files", file.read_bytes(), name=name)
        self.call("POST", f"{path}/start")
        self.settle()

    def settle(self):
        wait_until(self.page, lambda: not self.call("GET").json()["jobs"])

    def cells(self):
        return {int(row["cell"]): row for row in read_csv(self.call("GET", "/cells.csv").body())}

    def labels(self):
        return {id_: c["stage"] for id_, c in self.cells().items() if c["source"] == "human"}

    def true_stages(self, fields):
        """The simulated stage of each cell, by id."""
        truth = {}
        for id_, cell in self.cells().items():
            field, centre = fields[cell["image"]], (float(cell["x"]), float(cell["y"]))
            truth[id_] = STAGES[field.stages[np.hypot(*(field.centres - centre).T).argmin()]]
        return truth


def wait_until(page, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(150)  # unlike a sleep, it lets Playwright call the test's handlers


def read_csv(data):
    return list(csv.DictReader(StringIO(data.decode("utf-8-sig"))))


def press(page, *keys):
    page.wait_for_load_state()  # a page shows before its scripts listen
    for key in keys:
        page.keyboard.press(key)


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def sign_in(page):
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Sign in")


def shown_cells(page):
    page.locator(".cell").first.wait_for()
    page.wait_for_load_state("domcontentloaded")
    ids = page.locator(".cell").evaluate_all("tiles => tiles.map(tile => tile.id)")
    return [int(id_.removeprefix("cell-")) for id_ in ids]


def record_batches(page):
    """The page fetches ahead by itself, so a test cannot begin to listen just before."""
    replies = []

    def note(reply):
        if reply.request.method == "POST" and reply.url.endswith("/queue"):
            replies.append(reply)

    def batch(number):
        wait_until(page, lambda: len(replies) > number)
        return [cell["id"] for cell in replies[number].json()["cells"]]

    page.on("response", note)
    return batch


def label_batch(page, truth):
    cells = shown_cells(page)
    press(page, *(str(STAGES.index(truth[cell]) + 1) for cell in cells))
    return {cell: truth[cell] for cell in cells}


def suggest(page, stage_of):
    """The queue's own cells, with `stage_of(id)` as suggestion; None makes the cell an audit."""

    def rewrite(route):
        cells = route.fetch().json()["cells"]
        for cell in cells:
            stage = stage_of(cell["id"])
            reason, confidence = ("uncertain", 0.7) if stage else ("audit", None)
            cell.update(suggestion=stage, reason=reason, confidence=confidence)
        route.fulfill(json={"cells": cells})

    page.route("**/api/**/queue", rewrite)


def wait_for_crops(page, where="#cells"):
    expect(page.locator(f"{where} img").first).to_be_visible()
    crops = page.locator(f"{where} img")
    wait_until(page, lambda: crops.evaluate_all("all => all.every((crop) => crop.naturalWidth)"))


def forgive_failed_requests(console):
    console[:] = [text for text in console if text.startswith("Uncaught") or "Policy" in text]


def wait_until_saved(page):
    expect(page.locator("#saved")).to_have_text("All saved")
