import re
from pathlib import Path

import click
import pytest

from celltally.cli import main
from celltally.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("setting", Settings.model_fields)
def test_every_setting_is_described(setting):
    assert f"`CELLTALLY_{setting.upper()}`" in page("server.md")


@pytest.mark.parametrize("command", main.commands.values(), ids=main.commands)
def test_every_command_and_option_is_described(command):
    options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
    assert [
        word for word in [f"`{command.name}", *options] if word not in page("commands.md")
    ] == []


def test_every_call_is_described(empty_lab):
    paths = empty_lab.client.get("/api/v1/openapi.json").json()["paths"]
    tails = (
        re.sub(r"\{\w+\}", "{id}", re.sub(r"^/api/v1(/projects/\{name\})?", "", p)) for p in paths
    )
    assert [tail for tail in tails if tail not in page("rest.md")] == []


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(source, link):
    name, _, anchor = link.partition("#")
    target = source.parent / name if name else source
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("source", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda p: p.name)
def test_links_lead_to_a_file_and_a_heading(source):
    links = re.findall(r"\]\((?!http)([^)]+)\)", prose(source))
    assert [link for link in links if not leads_somewhere(source, link)] == []


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [path.name for path in PAGES if f"(docs/{path.name})" not in readme] == []


def test_every_benchmark_that_is_named_exists():
    names = {
        name for path in PAGES for name in re.findall(r"-m benchmarks\.(\w+)", page(path.name))
    }
    assert names - {path.stem for path in ROOT.glob("benchmarks/*")} == set()
