"""Starting the web server, and the link that leads a person into it."""

import gc
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import click
import uvicorn
from fastapi import FastAPI

from celltally.cli.site import wait_for
from celltally.errors import InputError
from celltally.services import accounts, credentials, demo, projects
from celltally.services.installation import Installation
from celltally.settings import Settings
from celltally.storage.links import decoding_in
from celltally.web.app import create_app
from celltally.web.warming import warming_steps
from celltally.worker.loop import Worker
from celltally.worker.processes import Processes

QUIET_SECONDS = 1.5  # without a request, before a new server goes on warming


def check_proxy(settings: Settings) -> None:
    """Or cookies would not be secure, and one person's wrong passwords would count for all."""
    if settings.address and settings.address.scheme == "https" and not settings.trusted_proxies:
        raise InputError(
            "CELLTALLY_ADDRESS is https, so name the proxy's address in CELLTALLY_TRUSTED_PROXIES."
        )


@contextmanager
def without_jobs(site: Installation) -> Iterator[None]:
    """Images that are read in place must still be decoded outside the server's process."""
    with Processes(site.settings.workers) as processes, decoding_in(processes):
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait 40 ms
    return listener


def first_link(site: Installation) -> str:
    """Until an administrator has a password, each start makes one more link to set one.

    Earlier links stay good, since other web processes may have just printed them.
    """
    with site.database.write() as session:
        if not accounts.needs_setup(session):
            return "/"
        return f"/setup/{credentials.issue(session, 'setup')}"


def make_demo(site: Installation) -> None:
    with site.database.read() as session:
        if projects.find_project(session, demo.NAME):
            return
    click.echo("Simulating a plate and finding its cells…")
    plate = demo.simulate(site.folder)
    with site.database.write() as session:
        job = demo.create(session, plate)
    wait_for(site, job.id, pretrained=False)


def demo_link(site: Installation) -> str:
    """Whoever can run commands on the data folder is its administrator anyway."""
    with site.database.write() as session:
        user = accounts.administrator(session, accounts.DEFAULT)
        secret = credentials.issue(session, "enter", user)
    return f"/enter/{secret}?next=/projects/{demo.NAME}/queue"


def run_server(
    site: Installation,
    worker: Worker | None,
    listener: socket.socket,
    path: str,
    open_browser: bool,
) -> None:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = str(site.settings.address or f"http://{host}:{port}").rstrip("/") + path
    server = web_server(site)
    gc.freeze()  # or every third large page waits while the modules' objects are searched
    gc.set_threshold(10_000)  # one request makes more objects than the usual 700
    click.echo(f"Data folder: {site.folder.root}\nOpen {address}\nCtrl-C stops the server.")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    stopping = threading.Event()
    (warming := threading.Thread(target=_warm, args=(server, worker, stopping))).start()
    try:
        with suppress(KeyboardInterrupt):
            server.run([listener])
    finally:
        stopping.set()
        warming.join()


def _warm(server: uvicorn.Server, worker: Worker | None, stopping: threading.Event) -> None:
    requests, app = -1, cast(FastAPI, server.config.app)
    for step in [*([worker.warm] if worker else []), *warming_steps(app), gc.freeze]:
        while requests != server.server_state.total_requests and not stopping.is_set():
            requests = server.server_state.total_requests
            stopping.wait(QUIET_SECONDS)
        if stopping.is_set():
            return
        step()


def web_server(site: Installation) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(site),
        log_config=None,  # its messages go through ours, which hides secrets
        access_log=False,
        forwarded_allow_ips=[str(network) for network in site.settings.trusted_proxies],
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
