import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from celltally.statistics.evidence import AUDITED, CHOSEN, QUEUED, Evidence
from celltally.statistics.shares import Reading, Shares, Tallies, imaged_shares, over_replicates
from tests.trials.experiments import Design
from tests.trials.intervals import GOOD, POOR, coverage

TWO = Reading(np.eye(2), np.ones((2, 2)), np.arange(2))


def estimate(bins, cells, labels, groups, kind=AUDITED, skipped=0):
    by_kind = np.zeros((3, *np.shape(labels)), int)
    by_kind[kind] = labels
    evidence = Evidence.of(np.array(bins), np.array(cells), by_kind, skipped=skipped)
    count = len(groups)
    tallies = Tallies(
        np.array(groups),
        np.zeros((count, 2), int),
        np.zeros(count),
        np.ones(count),
        np.zeros(count),
    )
    return imaged_shares(evidence, tallies, TWO)


def test_a_rare_stage_is_not_lost_among_the_unaccepted_cells():
    """30 of 1,000 are mitotic. Half of those are auto-accepted, and 96% of the rest."""
    bins, cells = [[0.99, 0.01], [0.72, 0.28], [0.03, 0.97]], [931, 54, 15]
    shares = estimate(bins, cells, [[140, 0], [29, 11], [0, 8]], [cells], QUEUED)
    assert shares.fraction[0, 1] == pytest.approx(0.03, abs=0.005)


def test_a_wells_effect_is_not_shrunk_toward_the_training_mix():
    """The model is right 80% of the time, so a well of 90% has only 74% predicted."""
    shares = estimate(
        [[0.8, 0.2], [0.2, 0.8]], [5000, 5000], [[400, 100], [100, 400]], [[2600, 7400]]
    )
    assert shares.fraction[0, 1] == pytest.approx(0.9, abs=0.01)
    assert shares.low[0, 1] < 0.9 < shares.high[0, 1]


def test_labels_chosen_by_stage_do_not_pass_on_their_mix():
    """As many of each stage were labelled, but a tenth of the cells are in the second."""
    cells = [8200, 1800]
    shares = estimate([[0.9, 0.1], [0.1, 0.9]], cells, [[180, 20], [20, 180]], [cells], CHOSEN)
    assert shares.fraction[0, 1] == pytest.approx(0.1, abs=0.02)


def test_audits_overrule_a_model_that_is_sure_and_wrong():
    cells = [9000, 1000]
    shares = estimate([[0.99, 0.01], [0.01, 0.99]], cells, [[189, 81], [0, 30]], [cells])
    assert shares.fraction[0, 1] == pytest.approx(0.37, abs=0.02)


def test_the_interval_allows_for_skipped_audits_that_are_all_of_one_stage():
    """The stages are equally common, and half of the second one's audits are skipped."""
    given = ([[0.8, 0.2], [0.2, 0.8]], [5000, 5000], [[400, 50], [100, 200]], [[5000, 5000]])
    unaware, aware = (
        shares.fraction[0, 1] + 1.96 * np.linalg.norm(shares.shared[0, 1])
        for shares in (estimate(*given), estimate(*given, skipped=250))
    )
    assert unaware < 0.45 < 0.5 < aware < 0.55


def test_only_audits_make_an_interval_narrow():
    given = ([[0.99, 0.01], [0.01, 0.99]], [5000, 5000], [[100, 0], [0, 100]], [[5000, 5000]])
    widths = [
        (s.high - s.low)[0, 0] for s in (estimate(*given, kind) for kind in (CHOSEN, AUDITED))
    ]
    assert widths[0] > 0.15 > 0.05 > widths[1]


@given(
    arrays(float, (4, 3), elements=st.floats(1e-6, 1)),
    arrays(int, (3, 4, 3), elements=st.integers(0, 30)),
    arrays(int, (5, 8), elements=st.sampled_from([0, 0, 1, 7, 100_000])),
)
def test_any_tallies_give_shares_that_add_up_inside_their_intervals(bins, labels, groups):
    evidence = Evidence.of(
        bins / bins.sum(axis=1, keepdims=True), groups[:, :4].sum(axis=0), labels
    )
    tallies = Tallies(groups[:, :4], groups[:, 4:7], groups[:, 7], np.ones(5), groups[:, 0])
    shares = imaged_shares(evidence, tallies, Reading(np.eye(3), np.ones((3, 3)), np.arange(3)))
    some = shares[groups[:, :7].any(axis=1)]
    assert some.fraction.sum(axis=1) == pytest.approx(1)
    assert (
        (some.low >= 0)
        & (some.low <= some.fraction)
        & (some.fraction <= some.high)
        & (some.high <= 1)
    ).all()


def test_a_treatments_interval_is_students_when_the_cells_are_certain():
    fractions = np.array([[0.2], [0.3], [0.4]])
    replicates = Shares(fractions, fractions, fractions, 0 * fractions, np.zeros((3, 1, 0)))
    mean = over_replicates(replicates, np.full(3, 1000))
    assert (mean.low[0], mean.high[0]) == pytest.approx((0.0516, 0.5484), abs=1e-4)


@pytest.mark.parametrize("design", [Design(GOOD), Design(POOR), Design(POOR, 200, audited=False)])
def test_intervals_hold_in_simulated_experiments(design):
    held, _, _ = coverage(design, range(10_000, 10_030))
    assert held.mean(axis=1).min() > 0.9
