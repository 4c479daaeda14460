"""Opening the data folder, and waiting for jobs, as every command does it."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import Any

import click
from pydantic import ValidationError

from celltally.cli.logs import start_logging
from celltally.db.tables import Job
from celltally.errors import CelltallyError, InputError
from celltally.services.installation import Installation, open_installation
from celltally.services.jobs import OPEN
from celltally.settings import Settings


def open_site() -> Installation:
    """It closes when the command ends."""
    return click.get_current_context().with_resource(open_installation(read_settings()))


def read_settings() -> Settings:
    context = click.get_current_context()
    start_logging()
    try:
        return Settings(data=context.obj) if context.obj else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"CELLTALLY_{str(first['loc'][0]).upper()}: {cause}.") from error


def wait_for(site: Installation, job_id: int | None, pretrained: bool = True) -> None:
    """Until this job and those that follow from it are done, whichever worker runs them."""
    while job_id is not None:
        with site.database.read() as session:
            job = session.get_one(Job, job_id)
        if job.kind == "describe" and not pretrained:
            return
        if job.state in OPEN:
            show_progress(job.step, job.done, job.total)
            time.sleep(0.05)
            continue
        show_progress("")
        if job.state != "done" and job.kind == "describe":  # the model stands without it
            click.echo(f"Going on without the pretrained view. {job.error or ''}", err=True)
        elif job.state != "done":
            raise CelltallyError(job.error or f"The {job.kind} job was {job.state}.")
        job_id = job.next_id


def watched(step: str, items: Collection[Any]) -> Iterator[Any]:
    for done, item in enumerate(items):
        show_progress(step, done, len(items))
        yield item
    show_progress("")


def show_progress(step: str, done: int = 0, total: int = 0) -> None:
    if sys.stderr.isatty():
        line = f"{step}: {done:,} of {total:,}" if total else step
        click.echo(f"\r{line:<60}\r", nl=False, err=True)
