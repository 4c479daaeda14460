"""Commands that give results: `export`, `snapshot` and `inspect`."""

from __future__ import annotations

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING
from zipfile import ZipFile

import click

from celltally.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from celltally.formats.exports.figure_files import Format
    from celltally.services.counts import By

TABLES = (
    "cells",
    "counts",
    "counts-over-time",
    "features",
    "labels",
    "history",
    "comparisons",
    "curves",
    "z-prime",
    "exclusions",
)
FIGURES = ("bars", "replicates", "heatmap", "doses", "time")
FOLDERS = ("masks", "nucleus-masks", "crops", "qupath", "rois")
time_option = click.option(
    "--time",
    type=int,
    metavar="N",
    help="The time point, from 1. Default: the last that has the most wells.",
)


@click.command()
@click.argument("name", metavar="PROJECT")
@click.argument(
    "what", type=click.Choice([*TABLES, *FIGURES, "workbook", "report", "model", *FOLDERS])
)
@click.option(
    "--out", required=True, type=click.Path(allow_dash=True), help="- is standard output."
)
@click.option(
    "--by",
    type=click.Choice(["project", "image", "well", "treatment"]),
    default="project",
    help="How counts are grouped.",
)
@click.option(
    "--stage", help="Of a figure, or of crops. Default: the first; for a heatmap or crops, all."
)
@click.option("--snapshot", metavar="NAME", help="Take it from this snapshot.")
@time_option
def export(
    name: str,
    what: str,
    out: str,
    by: By,
    stage: str | None,
    snapshot: str | None,
    time: int | None,
) -> None:
    """Write a table as CSV, a figure as SVG or PNG, the report, or a folder of files."""
    from celltally.cli.site import open_site, show_progress
    from celltally.services import projects, snapshots
    from celltally.services.exports import Export

    if what == "features" and out.lower().endswith((".parquet", ".pq")):
        what = "features.parquet"
    wanted = Export(what, by, stage, _figure_format(out) if what in FIGURES else "svg", time=time)
    site = open_site()
    with site.database.read() as session:
        project = projects.get_project(session, name)
        for note in (
            () if snapshot else snapshots.unasked_time(session, site.folder, project, wanted)
        ):
            click.echo(note, err=True)
        told = None if out == "-" else partial(show_progress, "Writing")
        click.get_current_context().call_on_close(partial(show_progress, ""))
        download = snapshots.download(session, site.folder, project, wanted, snapshot, told)
        if what not in FOLDERS or out == "-" or out.lower().endswith(".zip"):
            _write(download.pieces, out)
        elif what == "crops" and Path(out).is_dir() and any(Path(out).iterdir()):
            raise InputError(f"{out} is not empty. A cell's old crop could be under another stage.")
        else:
            _write_files(download.files or _unpacked(download.pieces), Path(out))


def _figure_format(out: str) -> Format:
    suffix = Path(out).suffix.lower()
    if suffix not in ("", ".svg", ".png"):
        raise click.UsageError("A figure's file name must end in .svg or .png.")
    return "png" if suffix == ".png" else "svg"


def _write(pieces: Iterable[bytes], out: str) -> None:
    with _whole_or_not_at_all(out) as path, click.open_file(path, "wb") as file:
        file.writelines(pieces)


def _write_files(files: Iterable[tuple[str, bytes]], folder: Path) -> None:
    """None appears until all are written, as some of the crops would pass for all of them."""
    folder.mkdir(parents=True, exist_ok=True)
    with _scratch_in(folder) as scratch:
        names: list[str] = []
        for name, content in files:
            Path(scratch, str(len(names))).write_bytes(content)
            names.append(name)
        for number, name in enumerate(names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, str(number)).replace(folder / name)


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Not tempfile's, which is private: on Windows a file stays so when it is moved out."""
    (scratch := folder / f".celltally-{secrets.token_hex(4)}").mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _unpacked(pieces: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    with TemporaryFile() as file:
        file.writelines(pieces)
        with ZipFile(file) as archive:
            yield from ((name, archive.read(name)) for name in archive.namelist())


@click.command()
@click.argument("name", metavar="PROJECT")
@click.argument("title", metavar="NAME")
@time_option
def snapshot(name: str, title: str, time: int | None) -> None:
    """Keep PROJECT's results as they are now, for `export --snapshot NAME`."""
    from celltally.cli.site import open_site, wait_for
    from celltally.services import projects, snapshots
    from celltally.worker.loop import Worker

    site = open_site()
    with site.database.write() as session:
        project = projects.get_project(session, name)
        asked = snapshots.ask(session, project, title, time)
    with Worker(site, project.id):
        try:
            wait_for(site, asked.job_id)
        except BaseException:  # left waiting, it would be taken of some later moment
            with suppress(NotFoundError), site.database.write() as session:
                snapshots.remove(session, project, asked.id)
            raise
    click.echo(f"Took the snapshot “{asked.name}”.")


@contextmanager
def _whole_or_not_at_all(out: str) -> Iterator[str]:
    """The path to write to. A table that is cut short would pass for one with fewer cells."""
    if out == "-" or (Path(out).exists() and not Path(out).is_file()):  # a pipe or a device
        yield out
        return
    target = Path(out).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_in(target.parent) as scratch:
        yield str(unfinished := Path(scratch, target.name))
        unfinished.replace(target)


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def inspect(file: Path, as_json: bool) -> None:
    """Show what an image file holds."""
    from celltally.formats.folders.fields import inspect_source

    try:
        facts = inspect_source(file)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    lines = (f"{name}: {value}" for name, value in facts.items())
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))
