"""From a key press to its effect on the labelling page: `python -m benchmarks.desk`."""

from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page

from celltally.imaging.simulation import STAGES, simulated_plate
from tests.browser import launching
from tests.browser.acting import Project, label_batch, press, shown_cells, wait_until_saved

BATCHES = 6
KEYS = 8  # in each batch, before the rest is confirmed
PACE_MS = 500  # twice the pace of 300 labels in five minutes

# From the key's own time stamp to the end of the first frame in which another cell is selected
# and every picture on the desk is there.
STOPWATCH = """() => {
  const current = () => document.getElementById("cells").getAttribute("aria-activedescendant");
  const loaded = () => [...document.querySelectorAll("#cells img, #large img")].every(
    (picture) => picture.naturalWidth);
  const frame = () => new Promise((done) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    const state = { cell: current(), loaded: loaded() };
    port1.onmessage = () => done(state);
    port2.postMessage(0);
  }));
  async function time(event, before) {
    for (;;) {
      const { cell, loaded } = await frame();
      if (cell !== before && loaded) return performance.now() - event.timeStamp;
    }
  }
  addEventListener("keydown", (event) => (window.took = time(event, current())), true);
}"""


def timed(page: Page, key: str) -> float:
    page.wait_for_timeout(PACE_MS)
    press(page, key)
    return float(page.evaluate("window.took"))


def label_some(page: Page, truth: dict[int, str], cells: list[int]) -> list[float]:
    return [timed(page, str(STAGES.index(truth[cell]) + 1)) for cell in cells]


def measure(page: Page, truth: dict[int, str]) -> dict[str, list[float]]:
    keys, batches = [], []
    for _ in range(BATCHES):
        keys += label_some(page, truth, shown_cells(page)[:KEYS])
        batches.append(timed(page, "Enter"))
    page.get_by_role("button", name="One cell").click()
    large = label_some(page, truth, shown_cells(page)[:20])
    return {"Key, in the grid": keys, "Next batch": batches, "Key, one large cell": large}


def train(page: Page) -> dict[int, str]:
    demo = Project(page, "demo")
    demo.settle()
    truth = demo.true_stages({f"{f.well}_s{f.site}.tif": f for f in simulated_plate()})
    demo.call("PATCH", "/settings", {"accept": 1, "review": 1})  # so that the queue never ends
    demo.open("queue")
    label_batch(page, truth)
    wait_until_saved(page)
    demo.settle()
    demo.open("queue")
    return truth


def main() -> None:
    with (
        TemporaryDirectory() as data,
        launching.celltally(data, "demo") as server,
        launching.chromium() as browser,
    ):
        page = browser.new_page(base_url=server.address, viewport=launching.LAPTOP)
        page.goto(server.link)
        truth = train(page)
        page.evaluate(STOPWATCH)
        for name, times in measure(page, truth).items():
            median, high, most = np.percentile(times, [50, 95, 100])
            print(f"{name}: {median:.0f} ms, p95 {high:.0f}, most {most:.0f} ({len(times)} times)")


if __name__ == "__main__":
    main()
