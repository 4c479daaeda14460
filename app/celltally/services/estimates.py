"""How many more audit labels a precision would take."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.services.census import LEFT_OUT, census
from celltally.statistics.evidence import AUDITED
from celltally.statistics.shares import imaged_shares
from celltally.storage.folder import DataFolder

# Round numbers, since the answer is only a guide.
PLANS = (0, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1_000, 1_500, 2_000, 3_000, 5_000)


@dataclass(frozen=True)
class Precision:
    now: float  # half the width of the whole project's widest interval
    audits: int
    more_audits: int | None  # None with no model, or if no practical number would do


def precision(
    session: Session,
    folder: DataFolder,
    project: Project,
    half_width: float,
    time: int | None = None,
) -> Precision:
    taken = census(session, folder, project, time)
    tallies, basis = taken.tallies(np.where(taken.included(), 0, LEFT_OUT), 1), taken.basis

    bins = slice(len(basis.bins) if basis else 0)  # the others hold cells with coarse labels
    left = int(tallies.unlabelled[:, bins].sum())

    @cache
    def reach(planned: int) -> float:
        evidence, labelled = (
            basis.evidence(planned) if basis else None,
            tallies.labelled.astype(float),
        )
        if evidence:
            labelled[:, taken.reading.predicted] += planned * evidence.prior
        unlabelled = tallies.unlabelled.astype(float)
        unlabelled[:, bins] *= 1 - planned / max(left, 1)
        then = replace(tallies, unlabelled=unlabelled, labelled=labelled)
        shares = imaged_shares(evidence, then, taken.reading)
        return float((shares.high - shares.low).max() / 2)

    if basis is None:
        return Precision(reach(0), 0, None)
    plans = [plan for plan in PLANS if plan < left]
    enough = bisect_left(plans, True, key=lambda planned: reach(planned) <= half_width)
    # With every cell labelled, the share is exact.
    more = plans[enough] if enough < len(plans) else left if left <= PLANS[-1] else None
    return Precision(reach(0), int(basis.labels[AUDITED].sum()), more)
