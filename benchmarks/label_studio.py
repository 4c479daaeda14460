"""Label Studio under the same crowd: uncertainty sampling, on its default SQLite database."""

import os
import random
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crowd import Client, Tally, label_together
from tests.trials.generated import STAGES

NO_CALLING_HOME = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
CHOICES = "".join(f'<Choice value="{stage}"/>' for stage in STAGES)
FORM = (
    '<View><Image name="crop" value="$crop"/>'
    f'<Choices name="stage" toName="crop">{CHOICES}</Choices></View>'
)
# Its REST API cannot make a token for another person.
ADD_PEOPLE = """
import sys
from label_studio.server import _setup_env
_setup_env()
from rest_framework.authtoken.models import Token
from users.models import User
team = User.objects.get().active_organization
for seat in range(int(sys.argv[1])):
    user = User.objects.create_user(f"{seat}@example.org", active_organization=team)
    team.add_user(user)
    Token.objects.filter(user=user).update(key=f"seat{seat}")
"""


def label(program: Path, folder: Path, items: int, clients: int, seconds: float) -> Tally:
    if not folder.exists():
        _prepare(program, folder, items, clients)
    with TemporaryDirectory(dir=folder.parent) as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        with _running(program, Path(copy)) as address:
            tokens = [f"Token seat{seat}" for seat in range(clients)]
            return label_together(address, tokens, _person, seconds, pause=0)


def _person(client: Client) -> Iterator[None]:
    while True:
        yield
        if task := client.call("queue", "GET", "/api/projects/1/next"):
            client.tally.handed_out.append(task["id"])
            path = f"/api/tasks/{task['id']}/annotations/"
            client.call("label", "POST", path, {"result": _result(STAGES[0])})


def _result(stage: str) -> list[dict[str, object]]:
    value = {"choices": [stage]}
    return [{"from_name": "stage", "to_name": "crop", "type": "choices", "value": value}]


def _prepare(program: Path, folder: Path, items: int, clients: int) -> None:
    rng = random.Random(0)
    with _running(program, folder) as address:
        owner = Client(address, "Token the-owners")
        project = {"title": "cells", "label_config": FORM, "sampling": "Uncertainty sampling"}
        owner.call("project", "POST", "/api/projects/", project)
        for start in range(0, items, 10_000):
            tasks = [_task(number, rng) for number in range(start, min(start + 10_000, items))]
            owner.call("import", "POST", "/api/projects/1/import", tasks)
        owner.call("project", "PATCH", "/api/projects/1/", {"model_version": "first"})
        assert owner.call("project", "GET", "/api/projects/1/")["task_number"] == items
        assert not owner.tally.errors, owner.tally.errors
    line = [program.with_name("python"), "-c", ADD_PEOPLE, str(clients)]
    subprocess.run(line, env=_environment(folder), check=True)


def _task(number: int, rng: random.Random) -> dict[str, object]:
    guess = {"model_version": "first", "score": rng.random(), "result": _result(rng.choice(STAGES))}
    return {"data": {"crop": f"/crops/{number}.png"}, "predictions": [guess]}


def _environment(folder: Path) -> dict[str, str]:
    return os.environ | NO_CALLING_HOME | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder)}


@contextmanager
def _running(program: Path, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder.mkdir(exist_ok=True)
    line = [program, "start", "--internal-host", "127.0.0.1", "--port", str(port), "--no-browser"]
    line += ["--username", "owner@example.org", "--password", "not a secret"]
    line += ["--user-token", "the-owners", "--enable-legacy-api-token"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(line, env=_environment(folder), stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None and not _listens(port):
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
