"""Sound calls, and the same calls with an awkward value in one place at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, urlencode

from celltally.imaging.simulation import STAGES
from tests.furnished import Furnished
from tests.routes import fill

TEXTS = ("a\0b", "a\ud800", "", "9" * 5_000)
NUMBERS = (-1, 0, 2**31, 2**63 - 1, 2**63, -(10**30), 10**400, 1e308, float("nan"), float("inf"))


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: str = ""
    body: bytes = b""

    @property
    def kind(self) -> str:
        return f"{self.method} {re.sub(r'/[0-9]+', '/N', self.path)}"

    def awkward(self) -> Iterator["Call"]:
        for query in _awkward(dict(parse_qsl(self.query)), TEXTS + NUMBERS):
            yield replace(self, query=urlencode(query, errors="surrogatepass"))
        for body in _awkward(json.loads(self.body), TEXTS) if self.body.startswith(b'{"') else ():
            yield replace(self, body=json.dumps(body).encode())
        for number in (2**31, 2**63 - 1) if "/N" in self.kind else ():
            yield replace(self, path=re.sub("/[0-9]+", f"/{number}", self.path))


def _awkward(value: object, for_text: tuple[object, ...]) -> Iterator[object]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: other} for other in _awkward(part, for_text))
    elif isinstance(value, list):
        for first in value[:1]:
            yield from ([other, *value[1:]] for other in _awkward(first, for_text))
    elif not isinstance(value, bool):
        yield from {str: for_text, int: NUMBERS, float: NUMBERS}.get(type(value), TEXTS + NUMBERS)


def sound_calls(furnished: Furnished) -> list[Call]:
    """Those that chance seldom gets right, as their values must fit each other and the project."""
    client, project = furnished.lab.client, f"/api/v1/projects/{quote(furnished.name)}"
    cell, image = furnished.cell, furnished.ids["image_id"]
    upload = f"/imports/{client.post(f'{project}/imports', json={}).json()['id']}"
    labels = [{"cell": cell, "stage": STAGES[1]}]
    stages = [{"name": name} for name in (furnished.name, *STAGES[1:])]
    stage = {"name": "new", "parent": "old", "colour": "#123456", "key": "n"}
    change = {"treatment": "t", "dose": 1.5, "unit": "nM", "role": "dose", "replicate": "1"}
    file = {"name": "a.tif", "size": 9, "modified": "1"}
    loop = [[2.0, 2.0], [2.0, 12.0], [12.0, 12.0], [12.0, 2.0]]
    bodies = [
        ("POST", "/labels", {"labels": labels}),
        ("POST", "/conflicts", {"labels": labels}),
        ("POST", "/notes", {"cell": cell, "text": "a note"}),
        ("PUT", "/stages", {"stages": [stage, *stages]}),
        ("PUT", "/channels", {"channels": [{"name": "DNA", "colour": "#0000ff"}]}),
        ("POST", "/deleted-images", {"images": [image], "confirm": True}),
        ("POST", "/layout/paint", {"plates": [furnished.name], "wells": ["B02"], "change": change}),
        ("POST", "/layout/paint", {"images": [image], "change": {"treatment": "t"}}),
        ("PUT", "/wells/exclusion", {"plate": furnished.name, "wells": ["B02"], "reason": "dry"}),
        ("POST", f"/images/{image}/corrections", {"action": "add", "points": loop}),
        ("POST", f"/images/{image}/corrections", {"action": "remove", "cells": [cell]}),
        ("POST", "/imports", {"folder": ".", "plate": "a", "nucleus_channel": "1", "z": 1}),
        ("POST", "/imports/preview", {"names": ["B02_s1.tif"], "pattern": "{well}_s{site}"}),
        ("POST", f"{upload}/resume", {"files": [file]}),
    ]
    calls = [Call(how, project + to, "", json.dumps(body).encode()) for how, to, body in bodies]
    account = {"secret": furnished.secrets["join"], "name": "new", "password": "long enough, this"}
    plate_map, plate = b"well,treatment\nB02,t\n", urlencode({"plate": furnished.name})
    return [
        *calls,
        *_one_for_each_parameter(furnished),
        Call("POST", "/api/v1/invitations/register", "", json.dumps(account).encode()),
        Call("PUT", f"{project}{upload}/files", urlencode(file | {"offset": 0}), bytes(9)),
        Call("PUT", f"{project}/layout", plate, plate_map),
        Call("POST", f"{project}/layout/preview", plate, plate_map),
    ]


def _one_for_each_parameter(furnished: Furnished) -> list[Call]:
    """Of GET calls. Those of a tag share their parameters' code, so the first stands for all."""
    values, calls = furnished.ids | {"name": quote(furnished.name)}, {}
    for path, operations in furnished.lab.app.openapi()["paths"].items():
        for given in operations.get("get", {}).get("parameters", ()):
            if given["in"] == "query":
                call = Call("GET", fill(path, values.__getitem__), f"{given['name']}=1")
                calls.setdefault((*operations["get"]["tags"], given["name"]), call)
    return list(calls.values())
