"""Commands that look after the data."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from celltally.errors import CelltallyError

if TYPE_CHECKING:
    from celltally.settings import Settings


@click.command()
@click.argument("dest", type=click.Path(path_type=Path))
def backup(dest: Path) -> None:
    """Copy the database and its files into the new folder DEST. The server may run."""
    from celltally.cli.site import read_settings, watched
    from celltally.services.backups import back_up

    made = back_up(read_settings(), dest, watched)
    click.echo(f"Backed up to {dest}. Labels: {made.labels:,}.")
    if made.in_place:
        click.echo(
            f"Images that were imported in place are not in it: {made.in_place:,}. "
            "Back their own files up too."
        )
    if made.lost:
        click.echo("\n".join(made.lost))
        raise CelltallyError("The data folder lacks these files, and so does the backup.")


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
def restore(source: Path) -> None:
    """Fill an empty data folder and database from the backup SOURCE."""
    from celltally.cli.site import read_settings, watched
    from celltally.services import backups

    backups.restore(settings := read_settings(), source, watched)
    click.echo(f"Restored into {settings.data}.")
    _report_faults(settings)


@click.command()
def check() -> None:
    """Look for faults in the database and its files, or in a backup. It changes nothing."""
    from celltally.cli.site import read_settings

    _report_faults(read_settings())


def _report_faults(settings: "Settings") -> None:
    from celltally.cli.site import show_progress, watched
    from celltally.services.checking import faults

    count = 0
    for fault in faults(settings, watched):
        show_progress("")
        click.echo(fault)
        count += 1
    if count:
        raise CelltallyError(f"Faults found: {count:,}.")
    click.echo("No faults found.")
