"""Time the next step, deleting, restoring and purging in a project of a million cells.

Run it as `python -m benchmarks.deleting`. Only the rows matter here, so cells have one feature.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.worker import purging
from tests.lab import Lab
from tests.trials.generated import STAGES, store_field

FIELDS, CELLS_PER_FIELD, LABELS = 500, 2_000, 5_000
T = TypeVar("T")


def timed(name: str, action: Callable[[], T]) -> T:
    start = time.process_time()
    result = action()
    print(f"{name}: {1000 * (time.process_time() - start):,.0f} ms")
    return result


def fill(lab: Lab) -> None:
    lab.set_stages(*STAGES)
    for number in range(FIELDS):
        store_field(lab, number, ("area",), np.ones((CELLS_PER_FIELD, 2), np.float32))
    cells = np.linspace(1, FIELDS * CELLS_PER_FIELD, LABELS).astype(int).tolist()
    lab.label([{"id": cell} for cell in cells], STAGES[0])


def delete_and_restore(lab: Lab, count: int) -> None:
    chosen = {"images": list(range(1, count + 1)), "confirm": True}
    gone = timed(f"Delete {count} of the images", lambda: lab.post("/deleted-images", **chosen))
    timed("Restore them", lambda: lab.call("POST", f"/deleted-images/{gone['id']}/restore"))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as data,
        open_installation(Settings(data=Path(data))) as site,
    ):
        fill(lab := Lab(site))
        lab.get("/guide")
        timed("The next step", lambda: lab.get("/guide"))
        delete_and_restore(lab, 1)
        delete_and_restore(lab, FIELDS)
        timed("Delete the project", lambda: lab.call("DELETE", "?confirm=true"))
        timed("Purge its rows", lambda: purging.purge(site.database, lab.project.id))


if __name__ == "__main__":
    main()
