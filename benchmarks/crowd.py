"""People who label at the same time, over HTTP, and what they waited."""

import http.client
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import numpy as np


@dataclass
class Tally:
    waits: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    handed_out: list[int] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    seconds: float = 0

    @property
    def labels_a_second(self) -> float:
        return len(self.waits["label"]) / self.seconds

    def __str__(self) -> str:
        calls = [
            "{} {:.0f} / {:.0f} / {:.0f} ms".format(kind, *np.percentile(waits, [50, 95, 99]) * 1e3)
            for kind, waits in sorted(self.waits.items(), reverse=True)
        ]
        twice = sum(times > 1 for times in Counter(self.handed_out).values())
        return (
            f"{self.labels_a_second:.1f} labels a second; p50 / p95 / p99: {', '.join(calls)}; "
            f"{twice} of {len(self.handed_out):,} handed out twice; {len(self.errors)} errors "
            + " ".join(sorted(set(self.errors)))
        )


class Client:
    """The standard library's, since it shares the cores with the server and costs least."""

    def __init__(self, address: str, authorization: str, tally: Tally | None = None) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=600)
        self._headers = {"Authorization": authorization, "Content-Type": "application/json"}
        self.tally = tally or Tally()

    def call(self, kind: str, method: str, path: str, body: Any = None) -> Any:
        """None after an error, which is counted."""
        began, sent = time.perf_counter(), None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, sent, self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        if response.status >= 400:
            return self.tally.errors.append(f"{kind}: {response.status}")
        self.tally.waits[kind].append(time.perf_counter() - began)
        return json.loads(answer)


Person = Callable[[Client], Iterator[None]]  # it yields wherever someone would look at a cell


def label_together(
    address: str, authorizations: Sequence[str], person: Person, seconds: float, pause: float
) -> Tally:
    """Pauses are exponential, with this mean and at most four times as long."""
    tally, began = Tally(), time.perf_counter()

    def sit(seat: int) -> None:
        rng = random.Random(seat)
        time.sleep(rng.uniform(0, 10 * pause))
        for _ in person(Client(address, authorizations[seat], tally)):
            if time.perf_counter() > began + seconds:
                break
            time.sleep(pause * min(rng.expovariate(1), 4))

    with ThreadPoolExecutor(len(authorizations)) as threads:
        list(threads.map(sit, range(len(authorizations))))
    tally.seconds = time.perf_counter() - began
    return tally
