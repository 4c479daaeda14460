"""A simulated labeller who knows the true labels, at the product's own queue."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import update

from benchmarks.sets import Truth
from celltally.db.tables import Project
from tests.lab import Lab

BUDGETS = (35, 60, 80, *range(100, 401, 25))


@dataclass(frozen=True)
class Score:
    """On the test cells. One that was not found is wrong."""

    accuracy: float
    balanced: float
    accepted: float  # these two are shares of all test cells
    accepted_right: float


def score(truth: Truth, calls: Mapping[int | None, tuple[str, bool]]) -> Score:
    """`calls` has each cell's stage, and whether it was auto-accepted."""
    stages = np.array([stage for _, stage in truth.test])
    predicted, accepted = zip(
        *(calls.get(cell, ("", False)) for cell, _ in truth.test), strict=True
    )
    right = np.array(predicted) == stages
    balanced = np.mean([right[stages == stage].mean() for stage in np.unique(stages)])
    return Score(right.mean(), balanced, np.mean(accepted), (right & np.array(accepted)).mean())


def label_in_batches(
    lab: Lab, truth: Truth, learner: str, seed: int, budgets: Sequence[int] = BUDGETS
) -> Iterator[list[str]]:
    """Yields the labels so far at each budget, when the model has been retrained.

    Audits count. A cell outside the pool is answered with "can't tell", at no cost.
    """
    lab.set_stages(*truth.stages)
    with lab.site.database.write() as session:
        session.execute(update(Project).values(seed=seed, learner=learner))
    lab.post("/train")
    lab.work()
    given: list[str] = []
    for budget in budgets:
        while (wanted := budget - len(given)) > 0:
            if not (cells := lab.take(wanted) or lab.take(wanted, any_cell=True)):
                return
            lab.label(cells, lambda cell: truth.pool.get(cell["id"]))
            given += [truth.pool[cell["id"]] for cell in cells if cell["id"] in truth.pool]
        lab.work()
        yield given


def product_score(lab: Lab, truth: Truth) -> Score:
    return score(truth, {int(c["cell"]): (c["stage"], c["source"] == "auto") for c in lab.cells()})
