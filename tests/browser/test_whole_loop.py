from collections import Counter

from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES
from celltally.web.pages.wording import percent
from tests.browser import launching
from tests.browser.acting import (
    NAME,
    PASSWORD,
    Project,
    click,
    label_batch,
    press,
    read_csv,
    wait_until_saved,
)


def test_from_an_empty_data_folder_to_a_downloaded_csv(tmp_path, new_page, plate, fields):
    with launching.celltally(tmp_path / "data", "serve") as server:
        page = new_page(server)
        page.goto(server.link)
        project = set_up(page)
        upload(page, plate)
        name_stages(page)
        watcher = page.context.new_page()
        watcher.goto(f"{project.url}/counts")
        expect(watcher.locator("#unclassified")).to_contain_text(f"{len(project.cells())} cells")

        click(page, "Label cells", "link")
        expect(page.locator(".cell")).to_have_count(24)
        press(page, "0", "Backspace")
        truth = project.true_stages(fields)
        given = label_batch(page, truth)
        wait_until_saved(page)
        project.settle()
        assert project.labels() == given

        expect(watcher.locator("#unclassified")).to_be_hidden()  # with no reload
        cells = download(watcher, "Every cell")
        check_counts(watcher, cells)
        right = sum(cell["stage"] == truth[int(cell["cell"])] for cell in cells)
        assert right > 0.7 * len(cells)
        page.context.close()  # before the server stops, or their polling fails


def set_up(page):
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    press(page, "Enter")
    page.get_by_label("Name your first project").fill("First plate")
    press(page, "Enter")
    return Project(page, "First plate")


def upload(page, plate):
    with page.expect_file_chooser() as chooser:
        click(page, "Choose files")
    chooser.value.set_files(sorted(plate.iterdir()))
    click(page, "Import")
    expect(page.locator("#reports .badge")).to_have_text("done")
    expect(page.locator("#thumbnails li")).to_have_count(3)


def name_stages(page):
    click(page, "Stages", "link")
    for name in STAGES:
        page.get_by_label("New stage").fill(name)
        press(page, "Enter")
        expect(page.get_by_label(f"Name of {name}")).to_be_visible()


def download(page, name):
    with page.expect_download() as started:
        click(page, name, "link")
    return read_csv(started.value.path().read_bytes())


def check_counts(page, cells):
    """The page, the counts file and the cells file all agree."""
    counts = Counter(cell["stage"] for cell in cells)
    sources = Counter((cell["stage"], cell["source"]) for cell in cells)
    rows = download(page, "Project counts")
    assert {row["stage"]: int(row["count"]) for row in rows} == {**counts, "not a cell": 0}
    for index, stage in enumerate(STAGES):
        split = [sources[stage, s] for s in ("human", "auto", "provisional", "uncertain")]
        share, low, high = (percent(float(rows[index][key])) for key in ("fraction", "low", "high"))
        wanted = [share, f"{low} to {high}", *map(str, [counts[stage], *split])]
        expect(page.locator("#whole-project tbody tr").nth(index).locator("td")).to_have_text(
            wanted
        )
