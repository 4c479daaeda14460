"""Makes docs/images/*.png from the demo. Run `python -m docs.screenshots` in the checkout."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from celltally.imaging.simulation import STAGES, simulated_plate
from tests.browser import launching
from tests.browser.acting import (
    Project,
    label_batch,
    press,
    shown_cells,
    wait_for_crops,
    wait_until_saved,
)

IMAGES = Path(__file__).parent / "images"
BATCHES = 4  # labelled with the simulation's own stages


def save(page: Page, name: str, full_page: bool = False) -> None:
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png", full_page=full_page)


def photograph(page: Page) -> None:
    demo = Project(page, "demo")
    demo.settle()
    truth = demo.true_stages({f"{f.well}_s{f.site}.tif": f for f in simulated_plate()})
    for _ in range(BATCHES):
        demo.open("queue")
        label_batch(page, truth)
        wait_until_saved(page)
        demo.settle()
    for tab in ("counts", "model"):
        demo.open(tab)
        save(page, tab, full_page=True)
    demo.open("queue")
    press(page, *(str(STAGES.index(truth[cell]) + 1) for cell in shown_cells(page)[:5]))
    wait_until_saved(page)
    wait_for_crops(page)
    save(page, "queue")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as data,
        launching.celltally(data, "demo") as server,
        launching.chromium() as browser,
    ):
        page = browser.new_page(base_url=server.address, viewport=launching.LAPTOP)
        page.goto(server.link)
        photograph(page)


if __name__ == "__main__":
    main()
