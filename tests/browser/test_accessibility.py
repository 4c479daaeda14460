"""axe on every page, which the test finds by itself."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from celltally.services.installation import open_installation
from celltally.web.access import SESSION_COOKIE
from tests.browser import launching
from tests.browser.acting import PATIENCE
from tests.databases import settings_for
from tests.furnished import MARKUP, Furnished
from tests.lab import Lab

pytestmark = pytest.mark.once

FAULTS = """async (options) => {
  const found = await axe.run({ resultTypes: ["violations"], preload: false, ...options });
  return found.violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .map((rule) => `${rule.id} ×${rule.nodes.length}: ${rule.nodes[0].html.slice(0, 200)}`);
}"""
ONLY_COLOURS = {"runOnly": ["color-contrast", "link-in-text-block"]}  # all that a scheme changes
DRAWN_BY_SCRIPT = {"docs": ".opblock", "queue": "main img"}
OPEN_FOLDS = "document.querySelectorAll('main details').forEach((fold) => (fold.open = true))"
# The API's documentation draws each of its hundreds of calls and schemas in one of a few ways.
DROP_REPEATS = """() => {
  const seen = new Set();
  for (const each of document.querySelectorAll(".opblock, .models .json-schema-2020-12")) {
    if (seen.has(each.className)) each.remove();
    seen.add(each.className);
  }
}"""
# Pages then do not poll, which on a slow machine would keep them from ever settling.
IN_THE_BACKGROUND = "Object.defineProperty(document, 'hidden', { value: true })"


@pytest.fixture
def furnished(tmp_path):
    with open_installation(settings_for(tmp_path / "data")) as site:
        yield Furnished(Lab(site), MARKUP, tmp_path / "images")


def faults(page):
    page.evaluate(OPEN_FOLDS)
    page.evaluate(DROP_REPEATS)
    page.evaluate(AXE_SCRIPT)
    found = [f"light: {fault}" for fault in page.evaluate(FAULTS, {})]
    page.emulate_media(color_scheme="dark")
    page.evaluate("document.getAnimations().forEach((each) => each.cancel())")
    found += [f"dark: {fault}" for fault in page.evaluate(FAULTS, ONLY_COLOURS)]
    page.emulate_media(color_scheme="light")
    if page.locator("[injected], script:not([src], [type])").count():
        found.append("a name became markup")
    return found


def load(page, furnished, address):
    """Whether it is a whole page. A fragment is checked where a page shows it."""
    if address.endswith(".html"):  # a download, which people open from their disk
        page.goto("about:blank")
        page.set_content(furnished.colleague.get(address).text)
        return True
    response = page.goto(address)
    assert response.ok, address
    return "<html" in response.text()


def visit(context, furnished, addresses):
    """Each page settles while the one before it is checked."""
    tabs, waiting, found = [context.new_page(), context.new_page()], None, {}
    for address in [*addresses, None]:
        if address and not load(tabs[0], furnished, address):
            continue
        if waiting:
            tabs[1].wait_for_load_state("networkidle")
            if drawn := DRAWN_BY_SCRIPT.get(waiting.rpartition("/")[2]):
                tabs[1].locator(drawn).first.wait_for(state="attached")
            found[waiting] = faults(tabs[1])
        tabs.reverse()
        waiting = address
    return found


def test_a_fault_that_shows_only_in_the_dark_is_found(browser):
    with browser.new_page() as page:
        page.set_content(
            '<html lang="en"><title>A page</title><body style="color-scheme: light dark">'
            '<p style="color: #222; background: light-dark(#fff, #111)">Faint words</p>'
        )
        assert [fault.split(" ×")[0] for fault in faults(page)] == ["dark: color-contrast"]


def test_axe_finds_nothing_serious_on_any_page(furnished, browser):
    addresses = [
        address
        for address in furnished.addresses()
        if not address.startswith("/api/") or address.endswith(("/docs", ".html"))
    ]
    with (
        launching.in_a_thread(furnished.lab.site) as server,
        browser.new_context(base_url=server.address, viewport=launching.LAPTOP) as context,
    ):
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(IN_THE_BACKGROUND)
        page = context.new_page()
        page.goto("/nowhere")
        found = {"error page": faults(page)}
        page.goto(f"/join/{furnished.secrets['join']}")
        found["invitation, signed out"] = faults(page)
        cookie = {"name": SESSION_COOKIE, "value": furnished.cookie, "url": server.address}
        context.add_cookies([cookie])
        addresses = [server.link if each.startswith("/setup/") else each for each in addresses]
        found |= visit(context, furnished, addresses)
    assert len(found) > 40
    report = [f"{address}\n  {fault}" for address, listed in found.items() for fault in listed]
    assert not report, "\n".join(report)
