from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from celltally.learning.thresholds import Thresholds
from celltally.storage.blocks import StoredBlock
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import SCORE, Predictions, Rules, save_scores

RULES = Rules(Thresholds(), rolled_up=True, working_point=0.5)
COUNTS = [90, 0, 60, 150]
CATALOGUE = Catalogue(
    *np.array([[3, 4, 7, 8], [1, 1, 1, 1], [0, 90, 90, 150], COUNTS]), {1: StoredBlock("", "")}
)


@pytest.fixture
def scored(tmp_path):
    """In two files."""
    folder, rng, scores = DataFolder(tmp_path), np.random.default_rng(0), np.empty(300, SCORE)
    folder.create()
    for name in ("confidence", "above", "positive"):
        scores[name] = rng.uniform(0.4, 1, scores[name].shape)
    for name, limit in (("stage", 3), ("bin", 5), ("strange", 2), ("on_border", 2)):
        scores[name] = rng.integers(limit, size=300)
    parts = zip(CATALOGUE.split(150), np.split(scores, 2), strict=True)
    return folder, [save_scores(folder, *part, RULES) for part in parts]


def summed(records, keys, amounts):
    totals = Counter()
    for key, amount in zip(records[keys].tolist(), records[amounts].tolist(), strict=True):
        totals[key] += amount
    return +totals


@pytest.mark.parametrize("entries", [[0, 1, 2, 3], [1, 3], []])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"thresholds": Thresholds(accept=0.95)},
        {"thresholds": Thresholds(review=0.6)},
        {"rolled_up": False},
        {"working_point": 0.7},
        {"working_point": None},
    ],
)
def test_tallies_are_those_of_the_cells_by_the_present_rules(scored, changes, entries):
    rules, catalogue = replace(RULES, **changes), CATALOGUE.select(np.array(entries, int))
    predictions, ordinals = Predictions(*scored, catalogue, rules), np.arange(catalogue.cell_count)
    calls, at = predictions.calls(ordinals), catalogue.locate(ordinals)[0]
    scores, tallies = calls.scores, predictions.tallies()
    keys = ["entry", "stage", "source", "sure_levels", "on_border"]
    facts = (at, calls.stages, calls.sources, rules.sure_levels(scores), scores["on_border"])
    kinds = {"count": at >= 0, "strange": scores["strange"], "called": rules.called(scores)}
    for name, which in kinds.items():
        expected = Counter(zip(*(each[which] for each in facts), strict=True))
        assert summed(tallies, keys, name) == expected
    in_bins = summed(predictions.binned(), ["entry", "bin", "on_border"], "count")
    assert in_bins == Counter(zip(at, calls.bins, scores["on_border"], strict=True))


def test_counting_reads_no_cell(scored):
    folder, keys = scored
    for key in keys:
        (folder.path("scores", key) / "cells.npy").unlink()
    predictions = Predictions(folder, keys, CATALOGUE, RULES)
    assert predictions.tallies()["count"].sum() == predictions.binned()["count"].sum() == 300


def test_held_files_outlive_the_sweep(scored):
    folder, keys = scored
    predictions = Predictions(folder, keys, CATALOGUE, RULES)
    before = predictions.calls(np.arange(300)).scores
    predictions.hold()
    for key in keys:
        folder.remove("scores", key)
    np.testing.assert_array_equal(predictions.calls(np.arange(300)).scores, before)
