import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import func, select

from celltally.db.tables import Job, ScoreFile
from celltally.worker import learning, ledger
from celltally.worker.loop import attempt
from celltally.worker.run import Run
from tests.trials.generated import generate, label_at_random


@pytest.fixture
def generated(empty_lab):
    label_at_random(empty_lab, generate(empty_lab, 3, 100), 40)
    empty_lab.work("train", "score")
    return empty_lab


def test_images_scored_in_pieces_and_several_files_get_the_same_scores(generated, monkeypatch):
    whole, sizes, score = generated.cells(), [], learning.score
    monkeypatch.setattr(learning, "CELLS_PER_TASK", 40)
    monkeypatch.setattr(learning, "CELLS_PER_FILE", 150)
    monkeypatch.setattr(
        learning, "score", lambda *given: sizes.append(given[-1].cell_count) or score(*given)
    )
    generated.post("/train")
    generated.work("train", "score")
    pieces = generated.cells()
    assert sizes == [40, 40, 20] * 3
    with generated.site.database.read() as session:
        assert session.scalar(select(func.count(ScoreFile.key))) == 1 + 2
    assert [cell["stage"] for cell in pieces] == [cell["stage"] for cell in whole]
    sure = [[float(cell["confidence"] or 0) for cell in cells] for cells in (whole, pieces)]
    np.testing.assert_allclose(*sure, atol=1e-3)
    assert sum(row["count"] for row in generated.counts("image")) == 300


def test_scoring_waits_only_while_another_retrain_is_due(generated):
    def seconds_until_scoring():
        with generated.site.database.read() as session:
            waiting = select(Job.not_before).filter_by(kind="score", state="waiting")
            return session.scalars(waiting).one() - time.time()

    generated.post("/train")
    first = generated.claim("train")
    generated.post("/train")
    with ThreadPoolExecutor(1) as executor:
        began = time.time()
        attempt(Run(generated.site, first, executor))
        assert seconds_until_scoring() + time.time() - began >= learning.OUTDATED_SECONDS
        with generated.site.database.write() as session:
            second = ledger.claim(session, "train", None)
        attempt(Run(generated.site, second, executor))
    assert seconds_until_scoring() <= 0
