"""Each treatment against its control, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from celltally.formats.plates.conditions import background_of, of_another_background
from celltally.services.replicates import Treatment
from celltally.statistics import comparisons as statistics
from celltally.statistics.comparisons import Floats
from celltally.storage.catalogue import Ints, grouped

FOREIGN = "Its cell line has no negative control, and another line's cannot test it."
CONSTANT = "The replicates do not vary, so no test can judge them."


@dataclass  # a frozen one takes several times as long to make
class Comparison:
    treatment: str
    control: str
    test: Literal["paired", "Welch"]
    replicates: int
    control_replicates: int  # those that were used
    cells: int
    control_cells: int
    effect: float  # the treatment's share minus the control's
    low: float | None = None  # its 95% interval, which includes the model's error
    high: float | None = None
    p: float | None = None  # corrected by Holm's method for this stage's comparisons
    p_uncorrected: float | None = None
    reason: str | None = None  # why there is no interval and no p-value


@dataclass(frozen=True)
class _Pair:
    facts: tuple[str, str, Literal["paired", "Welch"], int, int, int, int]  # as in a comparison
    obstacle: str | None  # to a test of any stage
    numbers: Floats  # by stage: effect, error, freedom, the model's error and that of counting

    def comparison(self, effect: float, tested: Any) -> Comparison:
        if tested:
            return Comparison(*self.facts, effect, *tested)
        return Comparison(*self.facts, effect, reason=self.obstacle or CONSTANT)


def comparisons(treatments: Sequence[Treatment], columns: list[int]) -> list[list[Comparison]]:
    """For each of these places in the project's list of stages."""
    controls = [each for each in treatments if "negative" in each.roles]
    treated = [each for each in treatments if controls and "negative" not in each.roles]
    pairs = [_pair(each, control_of(each, controls), columns, treated) for each in treated]
    if not pairs:
        return [[] for _ in columns]
    numbers = np.dstack([pair.numbers for pair in pairs])
    testable = (numbers[1] > 0) & [not pair.obstacle for pair in pairs]
    stages = np.nonzero(testable)[0]
    tested = iter(_tested(numbers[:, testable], stages).tolist() if len(stages) else ())
    return [
        [
            p.comparison(effect, can and next(tested))
            for p, effect, can in zip(pairs, *own, strict=True)
        ]
        for own in zip(numbers[0].tolist(), testable.tolist(), strict=True)
    ]


def control_of(treatment: Treatment, controls: Sequence[Treatment]) -> Treatment:
    """Of its background, the one that ran in most of its replicates; then the likest in name."""
    own, words = set(treatment.replicates), set(treatment.compound.split())

    def fit(control: Treatment) -> tuple[bool, int, bool, int]:
        return (
            background_of(control.compound) == background_of(treatment.compound),
            len(own & set(control.replicates)),
            control.compound == treatment.compound,
            len(words & set(control.compound.split())),
        )

    return max(controls, key=fit)


def is_foreign(control: Treatment, treatment: Treatment, treatments: Sequence[Treatment]) -> bool:
    treated = (each.compound for each in treatments if "negative" not in each.roles)
    return of_another_background(control.compound, treatment.compound, treated)


def _pair(
    treatment: Treatment, control: Treatment, columns: list[int], treated: Sequence[Treatment]
) -> _Pair:
    names = list(control.replicates)
    matched = set(treatment.replicates) <= set(names)
    used = [names.index(name) for name in (treatment.replicates if matched else names)]
    ours, theirs = treatment.fractions[:, columns], control.fractions[used][:, columns]
    difference = (statistics.paired if matched else statistics.welch)(ours, theirs)
    model_error = np.linalg.norm((treatment.shared - control.shared)[columns], axis=1)
    counting_error = np.hypot(
        statistics.counting_error(ours, treatment.cells),
        statistics.counting_error(theirs, control.cells[used]),
    )
    sizes = len(ours), len(theirs), int(treatment.cells.sum()), int(control.cells[used].sum())
    return _Pair(
        (treatment.name, control.name, "paired" if matched else "Welch", *sizes),
        FOREIGN if is_foreign(control, treatment, treated) else _obstacle(len(ours), len(theirs)),
        np.array([*vars(difference).values(), model_error, counting_error]),
    )


def _obstacle(treated: int, controls: int) -> str | None:
    if min(treated, controls) > 1:
        return None
    which = "treatment" if treated < 2 else "control"
    return f"The {which} has one replicate, and a test needs at least two."


def _tested(numbers: Floats, stages: Ints) -> Floats:
    """For each comparison: its interval, and its p with and without its stage's correction."""
    effects, errors, freedom, model_errors, counting_errors = numbers
    margins = statistics.margins(errors, freedom, model_errors)
    plain = statistics.p_values(effects, errors, freedom, model_errors)
    # Replicates that agree by luck are no surer than counting their cells allows.
    known = np.hypot(counting_errors, model_errors)
    margins, plain = np.maximum((margins, plain), statistics.floors(effects, known))
    corrected = np.empty_like(plain)
    for _, own in grouped(stages):
        corrected[own] = statistics.holm(plain[own])
    ends = np.clip([effects - margins, effects + margins], -1, 1)
    return np.column_stack([*ends, corrected, plain])
