"""Commands that change a project: `import` and `train`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from celltally.errors import ConflictError

if TYPE_CHECKING:
    from celltally.services.imports import ImportOptions, Report
    from celltally.services.projects import Learner

FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _z_choice(_context: click.Context, _option: click.Parameter, text: str) -> str | int:
    if text.lower() in ("max", "sharpest"):
        return text.lower()
    if not text.isdecimal() or int(text) < 1:
        raise click.BadParameter("Give max, sharpest, or a plane's number from 1.")
    return int(text)


@click.command("import")
@click.argument("name", metavar="PROJECT")
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--one-cell-per-image", is_flag=True, help="Crops: take the central cell of each.")
@click.option("--nucleus-channel", metavar="NAME|NUMBER", help="Numbers count from 1.")
@click.option(
    "--z",
    metavar="max|sharpest|NUMBER",
    default="max",
    callback=_z_choice,
    help="Of a z stack: the maximum projection, the sharpest plane, or one plane, from 1.",
)
@click.option("--masks", type=FOLDER, help="Label images of the cells, named after the images.")
@click.option("--nucleus-masks", type=FOLDER, help="Label images of the nuclei.")
@click.option(
    "--labels",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A table of points, or ImageJ's, QuPath's or Analyst's labels; or a folder of these.",
)
@click.option("--folder-labels", is_flag=True, help="Crops, each in a folder named for its stage.")
@click.option("--detection-labels", is_flag=True, help="A person classified QuPath's detections.")
@click.option("--plate-map", type=FILE, help="What was done to each well, as a table or a grid.")
@click.option("--model", type=FILE, help="Start from this file from `export model`.")
@click.option("--plate", metavar="NAME", help="The plate that these images and this map are of.")
@click.option("--preview", is_flag=True, help="Only show what would be found, and what skipped.")
@click.option("--pattern", metavar="TEXT", help="Your own names, as {well}_f{site}_{channel}.tif.")
@click.option(
    "--swap-wells/--no-swap-wells",
    default=None,
    help="Leica's names with U and V need one: U is the row, or U is the column.",
)
@click.option("--in-place", is_flag=True, help="Keep no copy: read the images where they are.")
@click.option("--label-column", metavar="NAME", help="Of a feature table: each cell's stage.")
@click.option("--parent-column", metavar="NAME", help="The stage above that one.")
@click.option("--well-column", metavar="NAME", help="Each cell's well.")
@click.option("--image-column", metavar="NAME", help="Each cell's image.")
@click.option(
    "--column",
    metavar="NAME=ROLE",
    multiple=True,
    help="Any column's role, such as feature, ignore, plate, treatment, x or y.",
)
def import_(name: str, paths: tuple[Path, ...], preview: bool, **given: Any) -> None:
    """Import images or feature tables, labels and plate maps, making PROJECT if it is new."""
    from celltally.services import imports

    if not (
        paths or any(given[k] for k in ("labels", "plate_map", "masks", "nucleus_masks", "model"))
    ):
        raise click.UsageError("Give the files or folders to import, or masks, labels or a map.")
    given |= {kind: given[kind].absolute() for kind in ("masks", "nucleus_masks") if given[kind]}
    given["columns"] = _picked_columns(given)
    options = imports.ImportOptions(paths=[path.absolute() for path in paths], **given)
    if preview:
        _print_preview(options)
    else:
        _print_report(_carry_out(name, options))


@click.command()
@click.argument("name", metavar="PROJECT")
@click.argument("folder", type=FOLDER)
def relink(name: str, folder: Path) -> None:
    """Find the files of PROJECT's images that are read in place in FOLDER, their new home."""
    from celltally.services.imports import ImportOptions

    report = _carry_out(name, ImportOptions(paths=[folder.absolute()], relink=True))
    for note in report.notes:
        click.echo(f"{note.name}: {note.message}".removeprefix(": "), err=note.kind != "note")
    if failed := report.note_counts.get("failed"):
        raise click.ClickException(f"{failed:,} of the images could not be relinked.")


def _print_preview(options: ImportOptions) -> None:
    from celltally.cli.previews import lines_of
    from celltally.services import import_previews

    click.echo("\n".join(lines_of(import_previews.of_paths(options))))


def _carry_out(name: str, options: ImportOptions) -> Report:
    from celltally.cli.site import open_site, wait_for
    from celltally.services import imports, jobs, projects
    from celltally.worker.loop import Worker

    site = open_site()
    with site.database.write() as session:
        if not (options.relink or projects.find_project(session, name)):
            projects.create_project(session, name)
        project = projects.get_project(session, name)
        request = imports.begin(session, project, None, options)
        job = imports.start(session, project, request.id)
    with Worker(site, project.id):
        try:
            wait_for(site, job.id)
        except KeyboardInterrupt:  # left waiting, it would be carried out by the next command
            with suppress(ConflictError), site.database.write() as session:
                jobs.cancel(session, project, job.id)
            with site.database.read() as session:
                _print_notes(imports.report(session, project, request.id, most=None))
            raise
    with site.database.read() as session:
        return imports.report(session, project, request.id, most=None)


def _picked_columns(given: dict[str, Any]) -> dict[str, str]:
    """Takes the options for columns out of `given`."""
    from celltally.formats.features.column_roles import Role

    picks = [(given.pop(f"{role}_column"), role) for role in ("label", "parent", "well", "image")]
    for text in given.pop("column"):
        heading, _, role = text.rpartition("=")
        if not heading or role not in get_args(Role):
            raise click.UsageError(f"--column takes NAME=ROLE. Roles: {', '.join(get_args(Role))}.")
        picks.append((heading, role))
    headings = [heading for heading, _ in picks if heading]
    if len(set(headings)) < len(headings):
        raise click.UsageError("A column can have only one role.")
    return {heading: role for heading, role in picks if heading}


def _print_notes(report: Report) -> None:
    for note in report.notes:
        if note.kind in ("failed", "unmatched", "note"):
            click.echo(f"{note.name}: {note.message}".removeprefix(": "), err=note.kind != "note")


def _print_report(report: Report) -> None:
    _print_notes(report)
    passed_over = {"duplicate": "already in the project", "skipped": "not images"}
    images = f"{report.images:,} image{'s' * (report.images != 1)}"
    click.echo(f"Imported {images}. Cells found: {report.cells:,}.")
    for kind, why in passed_over.items():
        if kind in report.note_counts:
            click.echo(f"Passed over, {why}: {report.note_counts[kind]:,}.")
    if failed := report.note_counts.get("failed"):
        raise click.ClickException(f"{failed:,} of the files could not be imported.")


@click.command()
@click.argument("name", metavar="PROJECT")
@click.option(
    "--learner",
    type=click.Choice(["default", "hierarchical", "paper"]),
    help="The project keeps this choice.",
)
def train(name: str, learner: Learner | None) -> None:
    """Train on PROJECT's labels and classify every cell."""
    from celltally.cli.site import open_site, wait_for
    from celltally.services import jobs, models, projects
    from celltally.worker.loop import Worker

    site = open_site()
    with site.database.write() as session:
        project = projects.get_project(session, name)
        projects.change_settings(session, project, learner=learner)
        job = jobs.enqueue(session, project, "train")
    with Worker(site, project.id):
        wait_for(site, job.id)
    with site.database.read() as session:
        model = models.published(session, projects.get_project(session, name))
    if model is None:
        raise click.ClickException("Training needs labels in at least two stages.")
    click.echo(f"Model {model.version} ({model.learner}) learned from {model.labels:,} labels.")
