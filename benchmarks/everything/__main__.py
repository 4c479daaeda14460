"""Times every page, REST call and command on a small project and on three large ones.

FOLDER keeps the projects for the next run. Each run works on a copy of them.
"""

import argparse
import gc
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.everything import calls, commands
from benchmarks.everything.projects import SHAPES, make
from benchmarks.everything.stopwatch import Cost
from benchmarks.everything.visitor import Visitor, in_short
from celltally import cli
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.web.warming import warming_steps
from tests.lab import Lab
from tests.routes import routes

LIMIT_MS = 300
# Files that grow with the cells or images, and those that the browser has prepared by a job.
EXCUSED = re.compile(
    r"GET API/(cells\.csv|features\.|\w+\.zip|counts\.csv\?by=image|workbook\.|report\.|figure\.)"
)
Costs = dict[tuple[str, str], list[Cost]]  # by call and project


@contextmanager
def copy_of(folder: Path) -> Iterator[Path]:
    """Only the database is copied, since the other files never change."""
    with TemporaryDirectory(dir=folder) as scratch:
        database = shutil.ignore_patterns("celltally.*")
        data = Path(scratch, "data")
        shutil.copytree(folder / "data", data, ignore=database, copy_function=os.link)
        shutil.copy(folder / "data" / "celltally.sqlite", data)
        yield data


def visit(folder: Path, patience: float) -> Visitor:
    given = {"pretrained": "off", "import_roots": [folder / "sources"]}
    with copy_of(folder) as data, open_installation(Settings(data=data, **given)) as site:
        visitor = Visitor(Lab(site), patience)
        for warm in (*warming_steps(visitor.lab.app), gc.freeze):  # as a server does
            warm()
        with visitor.stopwatch.counting():
            for step in calls.STEPS:
                step(visitor)
        return visitor


def is_slow(found: list[Cost]) -> bool:
    return any(each.wall > LIMIT_MS or not each.whole for each in found)


def print_table(costs: Costs, marked: bool = True) -> None:
    """Of a call that was repeated: the first time, and the last."""
    print("| ms | Again | First byte | CPU ms | SQL | kB | Project | Call |")
    print("| --- " * 8 + "|")
    for (call, shape), found in sorted(costs.items(), key=lambda item: -item[1][0].cpu):
        cost, again = found[0], found[-1].wall if len(found) > 1 else None
        mark = " (hung up)" * (not cost.whole) + " **slow**" * (marked and is_slow(found))
        numbers = again, cost.first, cost.cpu, cost.statements, cost.size and cost.size / 1000
        shown = ("" if number is None else f"{number:,.0f}" for number in numbers)
        print(f"| {cost.wall:,.0f}{mark}", *shown, shape, f"`{call}` |", sep=" | ")
    print()


def time_requests(folder: Path, shapes: list[str], patience: float) -> None:
    costs: Costs = {}
    for shape in shapes:
        visitor = visit(folder / shape, patience)
        costs |= {(call, shape): found for call, found in visitor.costs.items()}
        for call, why in visitor.refused.items():
            print(f"Refused in {shape}: {call}: {why}")
    waited = {key: found for key, found in costs.items() if not EXCUSED.match(key[0])}
    print_table(waited)
    print("Files that grow with the cells or images, or that a job prepares for the browser:\n")
    print_table({key: found for key, found in costs.items() if key not in waited}, marked=False)
    every = {f"{method} {in_short(path)}" for method, path in routes(visitor.lab.app)}
    every = {route for route in every if not route.startswith("HEAD")}
    called = {call.partition(" (")[0].partition("?")[0] for call, _ in costs}
    print(f"{len(costs)} calls to {len(called)} routes; {len(costs) - len(waited)} are such files.")
    print(f"Others over {LIMIT_MS} ms: {sum(map(is_slow, waited.values()))}.")
    print("Routes not timed:", ", ".join(sorted(every - called)) or "none", end="\n\n", flush=True)


def time_commands(folder: Path, shapes: list[str]) -> None:
    costs: Costs = {}
    for shape in shapes:
        with copy_of(folder / shape) as data:
            found = commands.timed(data, folder / shape / "sources", shape == "small")
            costs |= {(line, shape): [cost] for line, cost in found}
    print_table(costs)
    words = {word for line, _ in costs for word in line.split()}
    print("Commands not timed:", ", ".join(sorted(cli.main.commands.keys() - words)) or "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--projects", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--no-commands", action="store_true")
    parser.add_argument(
        "--hang-up", type=float, default=math.inf, metavar="SECONDS", help="on a longer download"
    )
    given = parser.parse_args()
    folder = given.folder.resolve()
    for shape in given.projects:
        make(folder / shape, shape)
    time_requests(folder, given.projects, given.hang_up)
    if not given.no_commands:
        time_commands(folder, given.projects)


if __name__ == "__main__":
    main()
