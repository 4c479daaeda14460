"""No call may answer 500: `python -m benchmarks.fuzzing [PATH/TO/schemathesis] [--examples N]`.

schemathesis calls a server that holds a furnished project, as its administrator. Then one call of
each kind is repeated with awkward values in each of its places, as schemathesis writes no NaN and
no lone surrogate. With CELLTALLY_TEST_DATABASE=postgres, the server is on Postgres.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import uvicorn
from starlette.types import Message, Receive, Scope, Send

from benchmarks.awkward import Call, sound_calls
from celltally.cli.server import listen
from celltally.imaging.simulation import STAGES
from celltally.services.installation import Installation, open_installation
from celltally.web.app import create_app
from tests import databases
from tests.frozen.make import without_figures
from tests.furnished import Furnished
from tests.lab import Lab

NAME = "q"
CRASHED = 599
ALWAYS_ANEW = ("DELETE", "PATCH")
OTHER_IDS = ("token_id", "invitation_id", "change_id", "job_id")


class Unspoilt:
    """The application, on a copy of the data that is renewed so that no call spoils another."""

    def __init__(self, original: Path) -> None:
        self._original, self._copy, self._changed_by = original, ExitStack(), ""
        self.close = self._copy.close
        self._app = create_app(self._fresh_copy())
        self._app.openapi()  # now, as schemathesis waits only ten seconds for it
        self.answers: Counter[tuple[str, int]] = Counter()
        self._best: dict[str, tuple[tuple[bool, int], Call]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = scope["raw_path"].decode(), scope["query_string"].decode()
        call, pieces = Call(scope["method"], *address), []
        if self._changed_by and (self._changed_by != call.kind or call.method in ALWAYS_ANEW):
            self._app.state.installation, self._changed_by = self._fresh_copy(), ""

        async def receive_and_keep() -> Message:
            pieces.append((message := await receive()).get("body", b""))
            return message

        async def note_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._note(replace(call, body=b"".join(pieces)), message["status"])
            await send(message)

        try:
            await self._app(scope, receive_and_keep, note_and_send)
        except Exception as error:  # also halfway through a download
            self.answers[call.kind, CRASHED] += 1
            frames = [f for f in traceback.extract_tb(error.__traceback__) if "celltally" in f[0]]
            place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
            print(f"FAULT {call.kind} {place} {error!r:.150} {call.query:.150} {pieces!r:.200}")

    def fullest_calls(self) -> list[Call]:
        """Of each kind, the call with the most values, among those that succeeded if any did."""
        return [call for _, call in self._best.values()]

    def _note(self, call: Call, status: int) -> None:
        self.answers[call.kind, status] += 1
        if status < 300 and call.method != "GET":
            self._changed_by = call.kind
        rank = status < 300, call.query.count("=") + min(call.body.count(b'":'), 20)
        arrived = status < 300 or (status in (404, 409) and f"/{NAME}/" in call.path)
        if arrived and rank >= self._best.get(call.kind, [rank])[0]:
            self._best[call.kind] = rank, call

    def _fresh_copy(self) -> Installation:
        self._copy.close()
        self._copy.enter_context(databases.dropping_new_databases())
        data = databases.copy_installation(self._original, self._original.with_name("copy"))
        self._copy.callback(shutil.rmtree, data)
        settings = databases.settings_for(data)
        settings.import_roots = [self._original.with_name("images")]
        return self._copy.enter_context(open_installation(settings))


def furnish(folder: Path) -> tuple[str, list[Call]]:
    """Also configures schemathesis. Returns the administrator's header, and some sound calls."""
    with open_installation(databases.settings_for(folder / "data")) as site, without_figures():
        furnished = Furnished(lab := Lab(site), NAME, folder / "images")
        calls = sound_calls(furnished)
    (folder / "schemathesis.toml").write_text(configuration(furnished))
    return lab.client.headers["Authorization"], calls


def configuration(furnished: Furnished) -> str:
    ids = dict.fromkeys(OTHER_IDS, 1) | furnished.ids | {"deleted_id": furnished.deleted["images"]}
    words = [NAME, *STAGES, "A01", "DMSO", "admin", ".", "not a cell"]
    lines = [
        f"dictionaries.words.values = {json.dumps(words)}",
        f"dictionaries.ids.values = {sorted({*ids.values(), 2, 3, 2**31, 2**63 - 1})}",
        'generation.dictionaries.string = { dictionary = "words", probability = 0.4 }',
        'generation.dictionaries.integer = { dictionary = "ids", probability = 0.4 }',
        "phases.coverage.unexpected-methods = []",
        "[parameters]",
        *(f'"path.{key}" = {json.dumps(value)}' for key, value in (ids | {"name": NAME}).items()),
        "[[operations]]",
        'include-path-regex = "deleted-projects"',
        f'parameters = {{ "path.deleted_id" = {furnished.deleted["project"]} }}',
    ]
    return "\n".join(lines)


@contextmanager
def serving(app: Unspoilt) -> Iterator[str]:
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="critical"))
    with listen("127.0.0.1", 0) as listener, closing(app):
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def run_schemathesis(given: argparse.Namespace, folder: Path, address: str, token: str) -> int:
    line = [given.schemathesis.absolute(), "run", f"{address}/api/v1/openapi.json"]
    line += ["-H", f"Authorization: {token}", "-n", given.examples, "--seed", given.seed]
    line += ["--checks=not_a_server_error", "--phases=coverage,fuzzing", "--no-shrink"]
    line += ["--request-timeout=120", "--suppress-health-check=all", "--warnings=off"]
    return subprocess.run(line, cwd=folder).returncode


def repeat_awkwardly(calls: list[Call], address: str, token: str) -> None:
    headers = {"Authorization": token, "Content-Type": "application/json", "Connection": "close"}
    with httpx2.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
        for call in (other for each in calls for other in (each, *each.awkward())):
            with suppress(httpx2.RemoteProtocolError, httpx2.ReadError):  # it has been counted
                client.request(call.method, f"{call.path}?{call.query}", content=call.body)


def report(answers: Counter[tuple[str, int]]) -> int:
    """Returns the number of faults."""
    statuses = Counter(status for _, status in answers.elements())
    faults = sum(count for status, count in statuses.items() if status >= 500)
    print(f"{statuses.total():,} answers: {dict(sorted(statuses.items()))}")
    kinds = {kind for kind, status in answers if status not in (404, 405)}
    succeeded = {kind for kind, status in answers if status < 300}
    print(
        f"{len(succeeded)} kinds of call succeeded. Never:", *sorted(kinds - succeeded), sep="\n  "
    )
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemathesis", type=Path, nargs="?")
    parser.add_argument("--examples", default="10", help="Random calls of each kind.")
    parser.add_argument("--seed", default="0")
    given = parser.parse_args()
    os.environ["CELLTALLY_PRETRAINED"] = "off"
    with TemporaryDirectory() as scratch:
        token, calls = furnish(folder := Path(scratch))
        with serving(app := Unspoilt(folder / "data")) as address:
            failed = given.schemathesis and run_schemathesis(given, folder, address, token)
            repeat_awkwardly([*calls, *app.fullest_calls()], address, token)
    sys.exit(bool(report(app.answers) or failed))


if __name__ == "__main__":
    main()
