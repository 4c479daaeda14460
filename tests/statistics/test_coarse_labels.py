"""Stage 0 stands alone. Stages 1 and 2 lie under stage 3, which is all that some people say."""

import numpy as np
import pytest

from celltally.statistics.evidence import AUDITED, Evidence
from celltally.statistics.shares import Reading, Tallies, imaged_shares

ABOVE = np.eye(4)
ABOVE[1:3, 3] = 1
READING = Reading(ABOVE, np.ones((4, 4)), np.arange(3), [3])
COARSE = np.array([[0, 1, 1]])
BINS = np.array([[0.9, 0.06, 0.04], [0.1, 0.7, 0.2], [0.05, 0.25, 0.7], [0.4, 0.3, 0.3]])


def experiment(seed, vague, audits=300, cells=1500, lowest=1):
    """The model understates stage 2. Returns the estimate and the true shares."""
    rng, chances = np.random.default_rng(seed), BINS * [1, 1, 1.5]
    bins = rng.integers(len(BINS), size=cells)
    stages = (
        rng.random(cells)[:, None] * chances.sum(1)[bins, None] > chances.cumsum(1)[bins]
    ).sum(1)
    said = np.where((stages >= lowest) & (rng.random(cells) < vague), 3, stages)[:audits]
    labels = np.zeros((3, len(BINS), 4), int)
    np.add.at(labels[AUDITED], (bins[:audits], said), 1)
    binned = np.append(np.bincount(bins[audits:], minlength=4), labels[AUDITED, :, 3])
    tallies = Tallies(binned[None], labels[AUDITED].sum(0)[None] * [1, 1, 1, 0], *np.zeros((3, 1)))
    evidence = Evidence.of(BINS, np.bincount(bins), labels, coarse=COARSE)
    return imaged_shares(evidence, tallies, READING)[0], np.bincount(
        stages, minlength=4
    ) @ ABOVE / cells


@pytest.mark.parametrize("vague", [0.5, 0.95])
def test_coarse_audits_bias_no_share(vague):
    runs = [experiment(seed, vague) for seed in range(60)]
    errors = np.mean([shares.fraction - truth for shares, truth in runs], axis=0)
    assert np.abs(errors).max() < 0.02
    assert np.mean([(s.low <= t) & (t <= s.high) for s, t in runs], axis=0).min() >= 0.9


def test_the_interval_allows_for_coarse_audits_that_are_all_of_one_sub_stage():
    runs = [experiment(seed, 0.5, lowest=2) for seed in range(30)]
    assert np.mean([(s.low <= t) & (t <= s.high) for s, t in runs], axis=0).min() >= 0.9


def test_coarse_audits_narrow_the_parent_and_not_its_sub_stages():
    told, vague = (s.high - s.low for s, _ in (experiment(0, 0), experiment(0, 0.97)))
    assert vague[3] == pytest.approx(told[3], rel=0.15)
    assert vague[1] > 1.8 * told[1]


def test_with_every_cell_labelled_the_parent_is_exact():
    shares, truth = experiment(0, 0.8, audits=1500)
    assert [shares.low[3], shares.high[3]] == pytest.approx([truth[3]] * 2)
    assert shares.low[2] < truth[2] < shares.high[2]


def test_with_no_model_a_coarse_label_could_be_any_sub_stage():
    tallies = Tallies(np.zeros((1, 0)), np.array([[5, 1, 0, 4]]), *np.zeros((3, 1)))
    shares = imaged_shares(None, tallies, Reading(ABOVE, np.ones((4, 4)), np.arange(0)))[0]
    assert shares.low == pytest.approx([0.5, 0.1, 0, 0.5])
    assert shares.high == pytest.approx([0.5, 0.5, 0.4, 0.5])
