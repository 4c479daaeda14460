"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import signal
import sys
from pathlib import Path
from typing import Any

import click

from celltally.cli import care, results, running, work
from celltally.cli.system import prepare_process
from celltally.errors import CelltallyError

NO_ROOM = "The disk is full. Make room, and run the command again."


class _Commands(click.Group):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _in_one_line(error) from error

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            raise _in_one_line(error) from error
        except CelltallyError as error:
            raise click.ClickException(str(error)) from error
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error
        except Exception as error:
            from celltally.db.trouble import FULL, trouble, unusable

            if (cause := trouble(error) or unusable(error)) is None:
                raise
            raise click.ClickException(NO_ROOM if cause == FULL else cause) from error


def _in_one_line(error: click.UsageError) -> click.UsageError:
    return click.UsageError(" ".join(error.format_message().split()))


@click.group(cls=_Commands)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The data folder. Default: CELLTALLY_DATA, or celltally in your user data folder.",
)
@click.version_option(package_name="celltally")
@click.pass_context
def main(context: click.Context, data: Path | None) -> None:
    """Count cells by stage."""
    context.obj = data
    prepare_process()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, then leave


for command in (
    *(running.demo, running.serve, running.worker, running.token, running.reset_link),
    running.move_to_postgres,
    *(care.backup, care.restore, care.check),
    running.health,
    *(work.import_, work.relink, work.train, results.export, results.snapshot, results.inspect),
):
    main.add_command(command)
