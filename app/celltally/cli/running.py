"""Commands that run an installation: `demo`, `serve`, `worker` and `token`."""

import time

import click

port_option = click.option(
    "--port", type=click.IntRange(0, 65_535), default=8000, show_default=True, help="0 takes any."
)
browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")


@click.command()
@port_option
@browser_option
def demo(port: int, no_browser: bool) -> None:
    """Make the project `demo`, a simulated plate, and serve it."""
    from celltally.cli.server import demo_link, listen, make_demo, run_server
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    site = open_site()
    with listen("127.0.0.1", port) as listener, Worker(site):
        make_demo(site)
        run_server(site, listener, demo_link(site), open_browser=not no_browser)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets others in.")
@port_option
@browser_option
def serve(host: str, port: int, no_browser: bool) -> None:
    """Serve the pages and the REST API, and run jobs."""
    from celltally.cli.server import first_link, listen, run_server
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    site = open_site()
    site.settings.allowed_hosts.append(host.lower())
    with listen(host, port) as listener, Worker(site):
        run_server(site, listener, first_link(site), open_browser=not no_browser)


@click.command()
def worker() -> None:
    """Run jobs, beside a server on the same data folder."""
    from celltally.cli.site import open_site
    from celltally.worker.loop import Worker

    with Worker(open_site()):
        click.echo("Waiting for jobs. Ctrl-C stops.")
        while True:
            time.sleep(60)


@click.command()
@click.option("--user", default="admin", show_default=True, help="A new one is an administrator.")
def token(user: str) -> None:
    """Print a new API token."""
    from celltally.cli.site import open_site
    from celltally.services import accounts, credentials

    with open_site().database.write() as session:
        secret = credentials.issue(session, "token", accounts.administrator(session, user))
    click.echo(secret)
