"""Each treatment against its control, for one stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from celltally.formats.plates.conditions import background_of, of_another_background
from celltally.services.replicates import Treatment
from celltally.statistics import comparisons as statistics

FOREIGN = "Its cell line has no negative control, and another line's cannot test it."


@dataclass(frozen=True)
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
    comparison: Comparison
    difference: statistics.Difference
    model_error: float
    counting_error: float


def comparisons(treatments: Sequence[Treatment], column: int) -> list[Comparison]:
    """`column` is the stage's place in the project's list."""
    controls = [each for each in treatments if "negative" in each.roles]
    treated = [each for each in treatments if controls and "negative" not in each.roles]
    pairs = [_pair(each, control_of(each, controls), column, treated) for each in treated]
    tested = iter(_tested([pair for pair in pairs if not pair.comparison.reason]))
    return [pair.comparison if pair.comparison.reason else next(tested) for pair in pairs]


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
    treatment: Treatment, control: Treatment, column: int, treated: Sequence[Treatment]
) -> _Pair:
    names = list(control.replicates)
    matched = set(treatment.replicates) <= set(names)
    used = [names.index(name) for name in (treatment.replicates if matched else names)]
    test = statistics.paired if matched else statistics.welch
    difference = test(treatment.fractions[:, column], control.fractions[used, column])
    comparison = Comparison(
        treatment.name,
        control.name,
        test="paired" if matched else "Welch",
        replicates=len(treatment.replicates),
        control_replicates=len(used),
        cells=int(sum(treatment.cells)),
        control_cells=int(sum(control.cells[row] for row in used)),
        effect=difference.effect,
        reason=FOREIGN
        if is_foreign(control, treatment, treated)
        else _obstacle(len(treatment.replicates), len(used), difference),
    )
    model_error = np.linalg.norm(treatment.shared[column] - control.shared[column])
    counting_error = np.hypot(
        statistics.counting_error(treatment.fractions[:, column], treatment.cells),
        statistics.counting_error(control.fractions[used, column], control.cells[used]),
    )
    return _Pair(comparison, difference, float(model_error), float(counting_error))


def _obstacle(treated: int, controls: int, difference: statistics.Difference) -> str | None:
    if min(treated, controls) < 2:
        which = "treatment" if treated < 2 else "control"
        return f"The {which} has one replicate, and a test needs at least two."
    return None if difference.error else "The replicates do not vary, so no test can judge them."


def _tested(pairs: Sequence[_Pair]) -> list[Comparison]:
    if not pairs:
        return []
    effects, errors, freedom, model_errors = np.array(
        [
            (p.difference.effect, p.difference.error, p.difference.freedom, p.model_error)
            for p in pairs
        ]
    ).T
    margins = statistics.margins(errors, freedom, model_errors)
    plain = statistics.p_values(effects, errors, freedom, model_errors)
    # Replicates that agree by luck are no surer than counting their cells allows.
    known = np.hypot([pair.counting_error for pair in pairs], model_errors)
    margins, plain = np.maximum((margins, plain), statistics.floors(effects, known))
    ends = np.clip([effects - margins, effects + margins], -1, 1)
    numbers = np.vstack([ends, statistics.holm(plain), plain]).T.tolist()
    return [
        replace(pair.comparison, low=low, high=high, p=p, p_uncorrected=uncorrected)
        for pair, (low, high, p, uncorrected) in zip(pairs, numbers, strict=True)
    ]
