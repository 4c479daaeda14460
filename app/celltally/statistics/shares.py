"""A stage's share of a group of cells, or of a treatment, with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.evidence import Evidence, Floats
from celltally.statistics.prevalence import Prevalence
from celltally.statistics.proportions import Z

# No label vouches for a group whose cells are unlike the labelled ones, beyond the usual few.
USUALLY_STRANGE, STRANGE_SPREAD = 0.15, 0.25
AT_ONCE = 64  # groups, whose arrays then stay in the processor's cache


@dataclass(frozen=True)
class Tallies:
    """Each group's cells."""

    unlabelled: NDArray[Any]  # (groups, bins); then as many bins for each coarse label
    labelled: NDArray[Any]  # (groups, stages)
    unscored: NDArray[Any]  # (groups,): neither labelled nor predicted
    wells: NDArray[Any]  # (groups,): how many it spans
    strange: NDArray[Any]  # (groups,): unlike any labelled cell


@dataclass(frozen=True)
class Reading:
    """How counts become shares. [i, j] is 1 where stage i is in that part of stage j's share."""

    above: NDArray[Any]
    below: NDArray[Any]
    predicted: NDArray[Any]  # the stage of each of the model's columns
    coarse: Sequence[int] = ()  # the stage of each further set of bins

    @property
    def under(self) -> NDArray[Any]:
        """[i, j] is 1 where stage j lies under stage i."""
        return np.asarray(self.above.T - np.eye(len(self.above)))

    @property
    def columns(self) -> NDArray[Any]:
        """[i, k] is 1 where the model's column k is stage i, or else the nearest above it."""
        depths = (self.above * self.above.sum(axis=1))[:, self.predicted]
        return np.asarray((depths > 0) & (depths == depths.max(axis=1, keepdims=True)), float)


@dataclass(frozen=True)
class Shares:
    """Arrays of groups × stages. `fraction` is NaN where no cell of the group has a stage."""

    fraction: Floats
    low: Floats
    high: Floats
    variance: Floats  # of the errors that are the group's own
    shared: Floats  # groups × stages × n: per unit of each error that all groups have in common

    def __getitem__(self, groups: Any) -> Self:
        return type(self)(*(array[groups] for array in vars(self).values()))

    @classmethod
    def side_by_side(cls, several: Sequence["Shares"]) -> Self:
        """With a second axis for these, which have equally many groups."""
        arrays = zip(*(vars(each).values() for each in several), strict=True)
        return cls(*(np.stack(each, axis=1) for each in arrays))


def imaged_shares(
    evidence: Evidence | None,
    tallies: Tallies,
    reading: Reading,
    repeats: NDArray[Any] | int = 1,
    latest: dict[bytes, Shares] | None = None,
) -> Shares:
    """Among the cells that were imaged. With no evidence, an unlabelled cell could be anything.

    `repeats` is the number of time points that each group adds up. `latest` keeps one answer for
    this evidence and reading: a plate's wells are wanted as wells, and again as replicates.
    """
    parts, repeats = list(vars(tallies).values()), np.broadcast_to(repeats, len(tallies.wells))
    # Thousands of one-cell crops have only a few different tallies.
    rows = np.ascontiguousarray(np.column_stack([*parts, repeats]))
    whole = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, distinct, copies = np.unique(whole, return_index=True, return_inverse=True)
    latest, key = {} if latest is None else latest, rows[distinct].tobytes()
    if key not in latest:
        few = Tallies(*(part[distinct] for part in parts))
        latest.clear()
        latest[key] = _estimate(evidence, few, reading, repeats[distinct])
    return latest[key][copies]


def _estimate(
    evidence: Evidence | None, tallies: Tallies, reading: Reading, repeats: NDArray[Any]
) -> Shares:
    labelled, stages = tallies.labelled.astype(np.float64), len(reading.above)
    sets = np.hsplit(tallies.unlabelled, 1 + len(reading.coarse))
    scored, coarse = np.hsplit(np.column_stack([each.sum(axis=1) for each in sets]), [1])
    coarse = coarse @ np.eye(stages)[list(reading.coarse)]
    if evidence is None:
        counts, unknown = labelled, scored + tallies.unscored[:, None]
    else:
        found = Prevalence(evidence, tallies.unlabelled, labelled @ reading.columns)
        counts, unknown = (
            labelled + found.expected @ np.eye(stages)[reading.predicted],
            tallies.unscored[:, None],
        )
    among = counts @ reading.below
    size = np.maximum(among, 1e-9)
    fraction = counts @ reading.above / size
    variance, shared = np.zeros_like(fraction), np.zeros((*fraction.shape, 0))
    if evidence is not None:
        # A share is a ratio, as what is no cell leaves its denominator.
        above, below = (part[reading.predicted].T for part in (reading.above, reading.below))
        common = evidence.errors.shape[1] + evidence.leans.shape[2]
        shared = np.empty((*fraction.shape, common + 1))
        for start in range(0, len(fraction), AT_ONCE):
            some = slice(start, start + AT_ONCE)
            slopes = (above - fraction[some, :, None] * below) / size[some, :, None]
            own = tallies.wells[some], repeats[some]
            variance[some], shared[some, :, :-1] = found.errors(some, slopes, *own)
        shared[:, :, -1] = np.minimum(evidence.unseen * (scored + coarse @ reading.under) / size, 1)
        unusual = np.maximum(
            np.minimum(tallies.strange[:, None], scored) / size - USUALLY_STRANGE, 0
        )
        variance += (STRANGE_SPREAD * unusual) ** 2
    reach = Z * np.sqrt(variance + np.vecdot(shared, shared))
    vague = counts @ reading.under / size  # what is left on a parent could be in any sub-stage
    low, high = _with_unknown(fraction - reach, fraction + reach + vague, among, unknown)
    least, most = _possible(labelled + coarse, scored + tallies.unscored[:, None], reading)
    low, high = np.clip(low, least, fraction), np.clip(high, fraction, most)
    return Shares(np.where(among > 0, fraction, np.nan), low, high, variance, shared)


def _possible(labelled: Floats, others: Any, reading: Reading) -> tuple[Floats, Floats]:
    """The bounds that people's labels set alone."""
    among = labelled @ reading.below
    certain, open_ = (labelled @ m / np.maximum(among, 1) for m in (reading.above, reading.under))
    return _with_unknown(certain, certain + open_, among, others)


def averages(shares: Shares, parts: Sequence[Sequence[int]]) -> Shares:
    """The mean of each part's groups, which count the same. Its bounds are the means of theirs."""
    members = shares[np.array([group for part in parts for group in part], int)]
    sizes = np.array([len(part) for part in parts], int)
    if (sizes == 1).all():
        return members
    weights = np.repeat(np.eye(len(parts)), sizes, axis=1) / sizes[:, None]
    return Shares(
        fraction=weights @ members.fraction,
        low=weights @ members.low,
        high=weights @ members.high,
        variance=weights**2 @ members.variance,
        shared=np.tensordot(weights, members.shared, 1),
    )


def over_replicates(replicates: Shares, cells: NDArray[Any]) -> Shares:
    """The mean of two or more, by Student's t on their spread, with the shared errors on top.

    The replicates lie along the first axis, of `cells` too.
    """
    from scipy.special import stdtrit

    count, cells = len(cells), np.maximum(cells, 1)  # all its outlines may look like no cell
    fraction, shared = replicates.fraction.mean(axis=0), replicates.shared.mean(axis=0)
    variance = replicates.variance.mean(axis=0) / count
    t = stdtrit(count - 1, 0.975)
    between = t**2 * replicates.fraction.var(axis=0, ddof=1) / count
    # Replicates that agree by luck are no surer than counting their cells allows.
    inside = (fraction * cells.sum(axis=0) + 2) / (cells.sum(axis=0) + 4)
    counting = Z**2 * (inside * (1 - inside) * np.mean(1 / cells, axis=0) / count + variance)
    reach = np.sqrt(np.maximum(between, counting) + Z**2 * np.vecdot(shared, shared))
    # Cells with no stage yet widen each replicate's interval, and so the mean's.
    known = Z * np.sqrt(replicates.variance + np.vecdot(replicates.shared, replicates.shared))
    below = np.maximum(replicates.fraction - known - replicates.low, 0).mean(axis=0)
    above = np.maximum(replicates.high - replicates.fraction - known, 0).mean(axis=0)
    low, high = np.clip([fraction - reach - below, fraction + reach + above], 0, 1)
    return Shares(fraction, low, high, variance, shared)


def _with_unknown(low: Floats, high: Floats, known: Floats, unknown: Any) -> tuple[Floats, Floats]:
    """At one extreme none of the unknown cells has the stage, and at the other they all do."""
    weight = known / np.maximum(known + unknown, 1e-9)
    return low * weight, high * weight + 1 - weight
