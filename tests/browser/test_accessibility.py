"""axe on every page, which the test finds by itself."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.web.access import SESSION_COOKIE
from tests.browser import launching
from tests.furnished import MARKUP, Furnished
from tests.lab import Lab

FAULTS = """async (options) => {
  const found = await axe.run({ resultTypes: ["violations"], preload: false, ...options });
  return found.violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .map((rule) => `${rule.id} ×${rule.nodes.length}: ${rule.nodes[0].html.slice(0, 200)}`);
}"""
ONLY_COLOURS = {"runOnly": ["color-contrast", "link-in-text-block"]}  # all that a scheme changes
OPEN_FOLDS = "document.querySelectorAll('main details').forEach((fold) => (fold.open = true))"


@pytest.fixture
def furnished(tmp_path):
    with open_installation(Settings(data=tmp_path / "data")) as site:
        yield Furnished(Lab(site), MARKUP, tmp_path / "images")


def faults(page):
    page.evaluate(OPEN_FOLDS)
    page.evaluate(AXE_SCRIPT)
    found = [f"light: {fault}" for fault in page.evaluate(FAULTS, {})]
    page.emulate_media(color_scheme="dark")
    page.evaluate("document.getAnimations().forEach((each) => each.cancel())")
    found += [f"dark: {fault}" for fault in page.evaluate(FAULTS, ONLY_COLOURS)]
    page.emulate_media(color_scheme="light")
    if page.locator("[injected], script:not([src], [type])").count():
        found.append("a name became markup")
    return found


def visit(page, furnished, address):
    if address.endswith(".html"):  # a download, which people open from their disk
        page.goto("about:blank")
        page.set_content(furnished.colleague.get(address).text)
    else:
        response = page.goto(address, wait_until="networkidle")
        assert response.ok, address
        if "<html" not in response.text():  # a fragment, which is checked where a page shows it
            return []
    return faults(page)


def test_axe_finds_nothing_serious_on_any_page(furnished, browser, tmp_path):
    addresses = [
        address
        for address in furnished.addresses()
        if not address.startswith("/api/") or address.endswith(("/docs", ".html"))
    ]
    assert len(addresses) > 25
    with (
        launching.celltally(tmp_path / "data", "serve") as server,
        browser.new_context(base_url=server.address, viewport=launching.LAPTOP) as context,
    ):
        page, invitation = context.new_page(), f"/join/{furnished.secrets['join']}"
        addresses = [server.link if each.startswith("/setup/") else each for each in addresses]
        found = {"invitation, signed out": visit(page, furnished, invitation)}
        cookie = {"name": SESSION_COOKIE, "value": furnished.cookie, "url": server.address}
        context.add_cookies([cookie])
        found |= {address: visit(page, furnished, address) for address in addresses}
        page.goto("/nowhere")
        found["error page"] = faults(page)
    report = [f"{address}\n  {fault}" for address, listed in found.items() for fault in listed]
    assert not report, "\n".join(report)
