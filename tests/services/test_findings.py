from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from celltally.services.comparisons import comparisons
from celltally.services.dose_curves import dose_curves
from celltally.services.replicates import Treatment
from celltally.statistics.dose_response import Curve
from celltally.statistics.shares import Shares, over_replicates


def treatment(compound, percents, replicates="123", role=None, dose=None, unit=None, shared=0.0):
    shares = np.array(percents, float)[:, None] / 100
    loadings = np.full((len(shares), 1, 1), shared)
    return Treatment(
        name=f"{compound} {dose} {unit}" if dose else compound,
        compound=compound,
        dose=dose,
        unit=unit,
        roles={role} - {None},
        sample_ids=[],
        replicates=list(replicates),
        shares=Shares(shares, shares, shares, 0 * shares, loadings),
        cells=np.full(len(shares), 1000),
    )


CONTROL = treatment("DMSO", [3, 5, 4], role="negative")


def test_three_paired_replicates_of_a_thousand_cells_are_three_and_not_three_thousand():
    (found,) = comparisons([CONTROL, treatment("drug", [8, 5, 5])], [0])[0]
    assert (found.test, found.control, found.cells) == ("paired", "DMSO", 3000)
    assert [round(100 * x, 1) for x in (found.effect, found.low, found.high)] == [2.0, -4.6, 8.6]
    assert round(found.p, 2) == 0.32


def test_a_replicate_whose_outlines_all_look_like_debris_still_gives_numbers():
    toxic = replace(treatment("drug", [0, 10, 20]), cells=np.array([0, 1000, 1000]))
    (found,) = comparisons([CONTROL, toxic], [0])[0]
    assert found.p == pytest.approx(stats.ttest_rel([0, 10, 20], [3, 5, 4]).pvalue)
    mean = over_replicates(toxic.shares, toxic.cells)
    assert (mean.low[0], mean.fraction[0]) == pytest.approx((0, 0.1))
    assert 0.1 < mean.high[0] < 1


def test_stages_that_are_tested_together_are_corrected_apart():
    def of_stages(one, *percents):
        shares = np.array(percents, float).T / 100
        return replace(
            one, shares=Shares(shares, shares, shares, 0 * shares, shares[..., None] / 50)
        )

    treatments = [
        of_stages(CONTROL, [3, 5, 4], [10, 10, 10], [50, 40, 45]),
        of_stages(treatment("a", [0] * 3), [8, 9, 9], [20, 20, 20], [30, 24, 22]),
        of_stages(treatment("b", [0] * 3, "345"), [9, 6, 8], [15, 18, 19], [60, 50, 58]),
    ]
    for column, together in enumerate(found := comparisons(treatments, [0, 1, 2])):
        (alone,) = comparisons(treatments, [column])
        assert list(map(vars, together)) == [pytest.approx(vars(each)) for each in alone]
    assert "do not vary" in found[1][0].reason
    assert found[1][1].p == found[1][1].p_uncorrected


def test_replicates_are_paired_by_name_and_unmatched_ones_take_welchs_test():
    some, others = treatment("a", [9, 6], "31"), treatment("b", [9, 6, 8], "345")
    paired, unpaired = comparisons([CONTROL, some, others], [0])[0]
    assert (paired.test, paired.control_replicates, unpaired.test) == ("paired", 2, "Welch")
    plain = [
        stats.ttest_rel([9, 6], [4, 3]),
        stats.ttest_ind([9, 6, 8], [3, 5, 4], equal_var=False),
    ]
    assert [paired.p_uncorrected, unpaired.p_uncorrected] == pytest.approx(
        [t.pvalue for t in plain]
    )
    assert unpaired.p == pytest.approx(2 * unpaired.p_uncorrected)


@pytest.mark.parametrize(
    ("control", "treated", "reason"),
    [
        (CONTROL, treatment("drug", [9], "2"), "treatment has one replicate"),
        (treatment("c", [5], "1", "negative"), treatment("drug", [8, 9, 10]), "control has one"),
        (CONTROL, treatment("drug", [7, 9, 8]), "do not vary"),
    ],
)
def test_with_no_spread_to_judge_by_there_is_an_effect_and_a_reason(control, treated, reason):
    (found,) = comparisons([control, treated], [0])[0]
    assert (found.effect, found.low, found.high, found.p) == (pytest.approx(0.04), None, None, None)
    assert reason in found.reason


def test_the_models_error_counts_only_as_far_as_the_two_do_not_share_it():
    def margin(own, controls):
        control = treatment("DMSO", [3, 5, 4], role="negative", shared=controls)
        (found,) = comparisons([control, treatment("drug", [8, 5, 5], shared=own)], [0])[0]
        return found.high - found.effect

    assert margin(0.05, 0.05) == pytest.approx(margin(0, 0))
    assert margin(0.05, 0.02) == pytest.approx(np.hypot(margin(0, 0), 1.96 * 0.03), rel=1e-4)


def test_replicates_that_agree_by_luck_are_no_surer_than_their_cells_allow():
    (found,) = comparisons([CONTROL, treatment("drug", [3.5, 5.5, 4.51])], [0])[0]
    counting = np.sqrt((0.04 * 0.96 + 0.045 * 0.955) / 3000)
    assert found.high - found.effect == pytest.approx(1.96 * counting, rel=0.01)
    assert found.p == pytest.approx(2 * stats.norm.sf(found.effect / counting), rel=0.01)


def test_a_treatment_meets_the_control_of_its_own_replicates():
    second = treatment("water", [10, 12], "45", "negative")
    (found,) = comparisons([CONTROL, second, treatment("drug", [20, 25], "45")], [0])[0]
    assert (found.control, found.effect) == ("water", pytest.approx(0.115))


def test_a_series_from_nanomolar_into_micromolar_is_one_curve():
    doses = [(100, "nM"), (300, "nM"), (1, "µM"), (3, "µM"), (10, "µM"), (30, "µM")]
    shares = 100 * Curve(1.5, 0, 0, 1.5, 0.03, 0.9).at(np.array([0.1, 0.3, 1, 3, 10, 30]))
    series = [treatment("a", [s], "1", None, *dose) for dose, s in zip(doses, shares, strict=True)]
    (curve,) = dose_curves([CONTROL, *series, treatment("b", [50], "1", None, 5, "µM")], [0])[0]
    assert (curve.compound, curve.unit, curve.fit.ec50) == ("a", "µM", pytest.approx(1.5, rel=1e-3))
    assert [point.dose for point in curve.points] == [0, 0.1, 0.3, 1, 3, 10, 30]
