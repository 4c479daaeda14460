"""Commands that only read: `export` and `inspect`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from celltally.errors import InputError

if TYPE_CHECKING:
    from celltally.services.counts import By


@click.command()
@click.argument("name", metavar="PROJECT")
@click.argument("what", type=click.Choice(["cells", "counts", "features", "labels", "masks"]))
@click.option(
    "--out", required=True, type=click.Path(allow_dash=True), help="- is standard output."
)
@click.option(
    "--by",
    type=click.Choice(["project", "image", "well", "treatment"]),
    default="project",
    help="How counts are grouped.",
)
def export(name: str, what: str, out: str, by: By) -> None:
    """Write PROJECT's results as CSV, or its masks into a folder."""
    from celltally.cli.site import open_site
    from celltally.services import exports, masks, projects

    site = open_site()
    with site.database.read() as session:
        project = projects.get_project(session, name)
        if what == "masks":
            for file_name, tiff in masks.mask_files(session, site.folder, project):
                with _whole_or_not_at_all(str(Path(out, file_name))) as path:
                    Path(path).write_bytes(tiff)
            return
        pieces = {
            "cells": exports.cells_csv(session, site.folder, project),
            "counts": exports.counts_csv(session, site.folder, project, by),
            "features": exports.features_csv(session, site.folder, project),
            "labels": exports.labels_csv(session, project),
        }[what]
        with _whole_or_not_at_all(out) as path, click.open_file(path, "wb") as file:
            file.writelines(piece.encode() for piece in pieces)


@contextmanager
def _whole_or_not_at_all(out: str) -> Iterator[str]:
    """The path to write to. A table that is cut short would pass for one with fewer cells."""
    if out == "-" or (Path(out).exists() and not Path(out).is_file()):  # a pipe or a device
        yield out
        return
    target = Path(out).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".celltally-", dir=target.parent) as scratch:
        yield str(unfinished := Path(scratch, target.name))
        unfinished.replace(target)


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def inspect(file: Path, as_json: bool) -> None:
    """Show what an image file holds."""
    from celltally.formats.images import inspect_file

    try:
        facts = inspect_file(file)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    lines = (f"{name}: {value}" for name, value in facts.items())
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))
