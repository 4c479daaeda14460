"""A disk that is really full: `python -m benchmarks.full_disk FOLDER [--rounds N] [--seed N]`.

FOLDER is an empty file system of about 64 MB, such as a tmpfs, and becomes a server's data folder.
In each phase of the kill test's rounds it is filled, but for a random few blocks. Room is made when
the server has said that it is full. With CELLTALLY_TEST_DATABASE=postgres, the rows are elsewhere.
"""

import argparse
import random
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import httpx2

from celltally.db.trouble import FULL
from celltally.services.checking import faults
from celltally.services.installation import open_installation
from celltally.services.jobs import OPEN
from tests.databases import settings_for
from tests.lab import API, Lab
from tests.trials.children import Child
from tests.trials.kills import PATIENCE_SECONDS, Work, compare, undisturbed_run

LARGEST_DISK = 2**28
BLOCK = 4096
MOST_BLOCKS_LEFT = {"import": 1_000, "labelling": 50, "training": 50, "export": 200}


class Cramped:
    def __init__(self, lab: Lab, server: Child, seed: int) -> None:
        self._site, self._server, self._random = lab.site, server, random.Random(seed)
        self._client = httpx2.Client(headers=lab.client.headers, timeout=60, trust_env=False)
        self.close, self._filler = self._client.close, lab.site.folder.root / "filler"
        self._phase, self._logged = "", 0
        self.told: Counter[tuple[str, str]] = Counter()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        left = BLOCK * self._random.randint(0, MOST_BLOCKS_LEFT[name])
        self._filler.write_bytes(bytes(shutil.disk_usage(self._filler.parent).free - left))
        self._phase, self._logged = name, len(self._server.log.read_text())
        yield
        self._filler.unlink(missing_ok=True)
        assert (found := list(faults(self._site.settings))) == [], found

    def call(self, method: str, path: str, **options: object) -> httpx2.Response:
        answer = self._client.request(method, urljoin(self._server.link, API + path), **options)
        if answer.is_success:
            return answer
        assert (answer.status_code, answer.json()["detail"]) == (503, FULL), answer.text
        self._make_room("call")
        return self.call(method, path, **options)

    def settle(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while jobs := [j for j in self.call("GET", "/jobs").json()["jobs"] if j["state"] != "done"]:
            assert time.monotonic() < deadline, f"The jobs are stuck: {jobs}"
            assert all(j["state"] in OPEN and j["error"] in (None, FULL) for j in jobs), jobs
            if self._filler.exists() and FULL in self._server.log.read_text()[self._logged :]:
                self._make_room(f"{jobs[0]['kind']} job")
            time.sleep(0.1)

    def _make_room(self, teller: str) -> None:
        self._filler.unlink()
        self.told[self._phase, teller] += 1


def cramped_run(data: Path, logs: Path, rounds: int, seed: int) -> tuple[Work, Cramped]:
    with (
        open_installation(settings_for(data)) as site,
        closing(Child(data, logs, "serve", "--port", "0", "--no-browser")) as server,
        closing(Cramped(Lab(site), server, seed)) as desk,
    ):
        work = Work(desk, seed)
        for _ in range(rounds):
            work.round()
    assert "Traceback" not in (said := server.log.read_text()), said
    return work, desk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if any(given.folder.iterdir()) or shutil.disk_usage(given.folder).total > LARGEST_DISK:
        parser.error("FOLDER gets filled, so it must be empty and on a disk of at most 256 MB.")
    with TemporaryDirectory() as scratch:
        work, desk = cramped_run(given.folder, Path(scratch), given.rounds, given.seed)
        compare(work, undisturbed_run(Path(scratch, "undisturbed"), given.rounds, given.seed))
    for (phase, teller), count in sorted(desk.told.items()):
        print(f"{phase}, {teller}: {count} said that the disk is full")
    print(f"`check` was clean, and the exports of {work.rounds} rounds equal the undisturbed ones.")


if __name__ == "__main__":
    main()
