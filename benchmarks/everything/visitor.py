"""An administrator who calls routes by their patterns, and keeps what each call cost."""

from collections import defaultdict
from typing import Any

from fastapi.testclient import TestClient

from benchmarks.everything.stopwatch import Cost, Stopwatch
from celltally.services import accounts, credentials
from tests.lab import Lab
from tests.routes import fill

PASSWORD = "a password for timing"


def in_full(path: str) -> str:
    return path.replace("API", "/api/v1/projects/{name}").replace("PAGE", "/projects/{name}")


def in_short(path: str) -> str:
    return path.replace("/api/v1/projects/{name}", "API").replace("/projects/{name}", "PAGE")


class Visitor:
    def __init__(self, lab: Lab, patience: float) -> None:
        self.lab, self.stopwatch = lab, Stopwatch(lab.app, patience)
        self.ids: dict[str, Any] = {"name": "p"}
        self.costs: dict[str, list[Cost]] = defaultdict(list)
        self.refused: dict[str, str] = {}
        plain = {"raise_server_exceptions": False, "follow_redirects": False}
        self._client = TestClient(
            self.stopwatch, "http://localhost", headers=lab.client.headers, **plain
        )

    def __call__(self, request: str, note: str = "", **sent: Any) -> Any:
        """Such as `GET API/counts?by=well`, with `ids` filled in. Returns any JSON."""
        method, path = request.split(" ", 1)
        response = self._client.request(method, fill(in_full(path), self.ids.__getitem__), **sent)
        name = f"{request} ({note})" if note else request
        if response.status_code >= 400:
            self.refused[name] = f"{response.status_code} {response.text[:100]!r}"
        else:
            self.costs[name].append(self.stopwatch.last)
        is_json = response.headers.get("content-type") == "application/json"
        return (
            response.json()
            if is_json and response.headers.get("content-length", "0") != "0"
            else None
        )

    def link(self, kind: credentials.Kind) -> str:
        with self.lab.site.database.write() as session:
            user = None if kind == "setup" else accounts.administrator(session, "admin")
            return credentials.issue(session, kind, user)
