import re
from pathlib import Path

import click
import pytest

from celltally.cli import main
from celltally.settings import Settings

ROOT = Path(__file__).parents[1]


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


@pytest.mark.parametrize(
    "source", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(source):
    targets = re.findall(r"\]\((?!http)([^)#]+)", source.read_text(encoding="utf-8"))
    assert [target for target in targets if not (source.parent / target).exists()] == []
