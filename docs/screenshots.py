"""Makes docs/images/*.png from the demo. Run `python -m docs.screenshots` in the checkout."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect

from tests.browser import launching
from tests.browser.acting import Project, press, shown_cells, wait_until_saved

IMAGES = Path(__file__).parent / "images"


def save(page: Page, name: str, full_page: bool = False) -> None:
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png", full_page=full_page)


def photograph(page: Page) -> None:
    demo = Project(page, "demo")
    demo.settle()
    demo.open("counts")
    save(page, "counts", full_page=True)
    demo.open("queue")
    shown_cells(page)
    press(page, *["Enter"] * 10)
    wait_until_saved(page)
    for crop in page.locator(".cell img").all():
        expect(crop).to_have_js_property("complete", True)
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
