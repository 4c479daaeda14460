"""Commands that run an installation: its server, workers, database and first accounts."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version

import click

from celltally.errors import CelltallyError, NotFoundError

port_option = click.option(
    "--port", type=click.IntRange(0, 65_535), default=8000, show_default=True, help="0 takes any."
)
browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")

log = logging.getLogger("celltally")


@contextmanager
def _until_stopped(what: str) -> Iterator[None]:
    """Ctrl-C or SIGTERM is how a service is meant to end, so it is no failure."""
    log.setLevel(logging.INFO)
    log.info("The %s of celltally %s is starting.", what, version("celltally"))
    with suppress(KeyboardInterrupt, SystemExit):
        yield
    log.info("The %s has stopped.", what)


@click.command()
@port_option
@browser_option
def demo(port: int, no_browser: bool) -> None:
    """Make the project `demo`, a simulated plate, and serve it."""
    from celltally.cli.server import demo_link, listen, make_demo, run_server
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    site = open_site()
    with listen("127.0.0.1", port) as listener, Worker(site) as jobs:
        jobs.warm()
        make_demo(site)
        run_server(site, jobs, listener, demo_link(site), open_browser=not no_browser)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets others in.")
@port_option
@browser_option
@click.option("--no-jobs", is_flag=True, help="Leave jobs to `celltally worker`.")
def serve(host: str, port: int, no_browser: bool, no_jobs: bool) -> None:
    """Serve the pages and the REST API, and run jobs."""
    from celltally.cli.server import check_proxy, first_link, listen, run_server, without_jobs
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    site = open_site()
    site.settings.allowed_hosts.append(host.lower())
    check_proxy(site.settings)
    background = without_jobs if no_jobs else Worker
    with _until_stopped("server"), listen(host, port) as listener, background(site) as jobs:
        run_server(site, jobs, listener, first_link(site), open_browser=not no_browser)


@click.command()
def worker() -> None:
    """Run jobs, beside a server on the same data folder."""
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    site = open_site()
    with _until_stopped("worker"), Worker(site) as jobs:
        click.echo("Waiting for jobs. Ctrl-C stops.")
        time.sleep(2)  # a job that is waiting goes first
        jobs.warm()
        while True:
            time.sleep(60)


@click.command()
def health() -> None:
    """Fail unless the database answers, and the data folder is there and has room."""
    from celltally.cli.site import open_site, read_settings
    from celltally.services.health import MISSING, ailment
    from celltally.storage.folder import DataFolder

    if not DataFolder(read_settings().data.expanduser()).identity():  # opening would make one
        raise CelltallyError(MISSING)
    site = open_site()
    with site.database.read() as session:
        if found := ailment(session, site.folder):
            raise CelltallyError(found)
    click.echo("ok")


@click.command()
def move_to_postgres() -> None:
    """Copy the SQLite database into the empty one at CELLTALLY_DATABASE_URL."""
    from celltally.cli.site import read_settings
    from celltally.services import installation

    installation.move_to_postgres(read_settings())
    click.echo("Moved. Keep CELLTALLY_DATABASE_URL set from now on.")


@click.command()
@click.option("--user", default="admin", show_default=True, help="A new one is an administrator.")
@click.option("--name", default="command line", show_default=True, help="To know it in the list.")
def token(user: str, name: str) -> None:
    """Print a new API token."""
    from celltally.cli.site import open_site
    from celltally.services import accounts, tokens

    with open_site().database.write() as session:
        secret = tokens.make_token(session, accounts.administrator(session, user), name)
    click.echo(secret)


@click.command()
@click.argument("user")
@click.option(
    "--address",
    default="http://127.0.0.1:8000",
    envvar="CELLTALLY_ADDRESS",
    show_default=True,
    show_envvar=True,
    help="The server's.",
)
def reset_link(user: str, address: str) -> None:
    """Print a one-time link that sets the password of USER."""
    from celltally.cli.site import open_site
    from celltally.services import accounts, administration

    with open_site().database.write() as session:
        account = accounts.find_person(session, user)
        if account is None:
            names = ", ".join(each.name for each in administration.administrators(session))
            raise NotFoundError(f"No account is named “{user}”. Administrators: {names or 'none'}.")
        secret = administration.start_reset(session, account)
    click.echo(f"{address.rstrip('/')}/reset/{secret}")
