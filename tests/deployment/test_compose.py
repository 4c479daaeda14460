import json
import os
import re
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest

from tests import databases
from tests.deployment.programs import ROOT, environment, eventually, free_port, installed
from tests.lab import API, write_fields

PASSWORD = "p@ss/w:rd#1"


def compose(**variables):
    line = [installed("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    env = environment(**variables)
    return subprocess.run(line, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")


def services(**variables):
    done = compose(POSTGRES_PASSWORD=PASSWORD, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password():
    refused = compose()
    assert (refused.returncode != 0, "Choose a password" in refused.stderr) == (True, True)


def test_only_the_pages_are_published_and_dask_has_no_way_to_the_database():
    assert set(services()) == {"database", "web", "worker"}
    every = services(COMPOSE_PROFILES="cluster")
    published = [(name, p["host_ip"]) for name, its in every.items() for p in its.get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    for dask in (every["scheduler"], every["dask-worker"]):
        assert PASSWORD not in json.dumps(dask)
        assert not set(dask["networks"]) & set(every["database"]["networks"])
    for name in ("web", "worker", "dask-worker"):
        assert ("data", "/data") in [(v["source"], v["target"]) for v in every[name]["volumes"]]


def test_the_image_has_no_root_user():
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.M) == ["celltally"]


class Stack:
    """The file's services as plain processes: only hosts, ports and folders are exchanged."""

    def __init__(self, start, folder, database_url):
        self._start, database = start, urlsplit(database_url)
        self.ports = {port: free_port() for port in ("8000", "8786", "8787", "8790")}
        self.services = services(
            COMPOSE_PROFILES="cluster",
            CELLTALLY_DASK_SCHEDULER="tcp://scheduler:8786",
            CELLTALLY_IMAGES=str(write_fields(folder / "images", 1)),
            CELLTALLY_PRETRAINED="off",
        )
        made = self.services["database"]["environment"]
        databases.server().execute(f"CREATE ROLE {made['POSTGRES_USER']} LOGIN SUPERUSER")
        self._places = {
            f"database:5432/{made['POSTGRES_DB']}": f"127.0.0.1:{database.port}{database.path}",
            "5432": database.port,
            "0.0.0.0": "127.0.0.1",
            "//scheduler": "//127.0.0.1",
            "/data": folder / "data",
            "/images": folder / "images",
        }

    def run(self, name, words=None):
        service = self.services[name]
        variables = {key: self._here(text) for key, text in service.get("environment", {}).items()}
        return self._start(*map(self._here, words or service["command"]), **variables)

    def is_healthy(self, name):
        return self.run(name, self.services[name]["healthcheck"]["test"][1:]).process.wait() == 0

    def _here(self, text):
        places = self._places | self.ports
        return re.sub("|".join(map(re.escape, places)), lambda old: str(places[old[0]]), text)


def link_of(web):
    return re.search(r"Open (\S+)", web.says("Ctrl-C").output)[1]


def jobs(client):
    return [(job["kind"], job["state"]) for job in client.get(f"{API}/jobs").json()["jobs"]]


@pytest.mark.once  # it uses Postgres in that run too
def test_the_services_work_together_and_stop_cleanly(start, tmp_path, postgres_url):
    stack = Stack(start, tmp_path, postgres_url)
    web, worker, scheduler = map(stack.run, ("web", "worker", "scheduler"))
    link, first_port = link_of(web), stack.ports["8000"]
    assert link.startswith(f"http://localhost:{first_port}/setup/")
    stack.ports["8000"] = free_port()
    second_web = stack.run("web")
    second = link_of(second_web).partition("/setup/")[0]
    form = {"name": "ada", "password": "a long password", "again": "a long password"}
    with httpx2.Client(base_url=second, trust_env=False, timeout=60) as client:
        assert client.post(link, data=form).status_code == 303
        client.post("/api/v1/projects", json={"name": "p"}).raise_for_status()
        scheduler.says("Scheduler at")
        client.post(f"{API}/imports", json={"folder": "."}).raise_for_status()
        worker.says("The cluster has no workers")
        assert (worker.stop(), jobs(client)) == (0, [("import", "waiting")])
        worker, _ = stack.run("worker"), stack.run("dask-worker")
        eventually(lambda: ("import", "done") in jobs(client))
        assert client.get(f"http://localhost:{first_port}{API}").json()["cells"] > 10
        assert client.get(link).status_code == 404
    assert [name for name in stack.services if not stack.is_healthy(name)] == []
    assert [each.stop() for each in (web, second_web, worker)] == [0, 0, 0]
    assert not stack.is_healthy("web")
    assert "(import, project 1) was done" in worker.output
    assert ("GET /setup/[hidden]: 404" in web.output, web.output.count(link[-64:])) == (True, 1)
    for output in (web.output, second_web.output, worker.output):
        assert ("has stopped" in output, "Traceback" in output) == (True, False)
        assert (PASSWORD in output, form["password"] in output) == (False, False)
