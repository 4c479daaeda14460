"""The jobs that learn: train and refill the queue, score every cell, compare the learners."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.compute.comparing import trial
from celltally.compute.inheriting import Inheritance
from celltally.compute.scoring import score
from celltally.compute.training import Fitted, Lesson, curve, refit, train
from celltally.db.tables import Model, ScoreFile
from celltally.errors import ConflictError
from celltally.learning.learners import LEARNERS
from celltally.services import (
    audits,
    images,
    jobs,
    kinship,
    labels,
    learner_trials,
    lighting,
    model_files,
    models,
    queue,
    stages,
)
from celltally.storage.scores import SCORE, save_scores
from celltally.worker.describing import queue_describing
from celltally.worker.run import Run
from celltally.worker.sketching import sketching_due

CELLS_PER_TASK = 50_000
CELLS_PER_FILE = 1_000_000  # every count opens each file
# While retrains follow one another, scoring every model would only take a core from the labellers.
OUTDATED_SECONDS = 10

# The last model that this process fitted, so that scoring need not fit it again.
_last_fitted: dict[str, Fitted] = {}


def run_training(run: Run) -> None:
    run.begin_step("Learning from the labels")
    with run.read() as session:
        lesson = _lesson(run, session)
        unsketched = sketching_due(run, session, lesson.catalogue)
    trained, picks = run.call(partial(train, run.folder, lesson, queue.LENGTH))
    with run.read() as session:
        entries = [e for some in picks for e in queue.entries(session, lesson.catalogue, some)]
    with run.write() as session:
        project = run.project(session)
        if unsketched:  # a retrain follows every change of the cells, and its queue comes first
            jobs.enqueue(session, project, "sketch")
        present = {stage.id for stage in stages.list_stages(session, project)}
        if trained is None:
            models.withdraw(session, project)
        elif not present.issuperset(trained.fitted.stage_ids):  # one was removed meanwhile
            return run.finish(session, jobs.enqueue(session, project, "train"))
        else:
            facts = lesson.learner, trained.key, trained.labels, trained.fitted.stage_ids
            models.add_model(session, project, *facts, trained.report)
            _last_fitted.clear()
            _last_fitted[trained.key] = trained.fitted
        queue.replace(session, project, entries)
        if models.wanted(session, project):
            delay = OUTDATED_SECONDS if jobs.is_due(session, project, "train") else 0
            return run.finish(session, jobs.enqueue(session, project, "score", delay=delay))
        return run.finish(session, queue_describing(run, session))


def run_scoring(run: Run) -> None:
    """Publishes the pinned or the newest model once it has scored every image."""
    with run.read() as session:
        model = models.wanted(session, run.project(session))
    if model and model.key:
        _score(run, model, model.key)
        with run.write() as session:
            models.publish(session, model.id)
            outdated = jobs.any_open(session, run.project(session), "train", "score", but=run.job)
        if "curve" not in model.report and not outdated:  # the next pass draws it
            points = run.call(partial(curve, run.folder, model.key))
            with run.write() as session:
                session.get_one(Model, model.id).report = model.report | {"curve": points}
    with run.write() as session:
        run.finish(session, queue_describing(run, session))


def run_comparing(run: Run) -> None:
    with run.read() as session:
        lesson = replace(_lesson(run, session), pretrained=run.site.settings.pretrained != "off")
    if not lesson.teaches:
        raise ConflictError("The learners can be compared once two stages have labels.")
    run.begin_step("Comparing the learners")
    found = dict(zip(LEARNERS, run.map(partial(trial, run.folder, lesson), LEARNERS), strict=True))
    with run.write() as session:
        learner_trials.save(session, run.project(session), found)
        run.finish(session)


def _score(run: Run, model: Model, key: str) -> None:
    with run.read() as session:
        project = run.project(session)
        predictions = models.predictions(session, run.folder, project, model)
        catalogue = lighting.lit(session, run.folder, project, predictions.catalogue)
    unscored = catalogue.select(predictions.unscored)
    if parts := unscored.split(CELLS_PER_FILE):
        run.begin_step("Classifying every cell", unscored.cell_count)
        fitted = _last_fitted.get(key) or run.call(partial(refit, run.folder, key, model.learner))
        pieces = [list(part.pieces(CELLS_PER_TASK)) for part in parts]
        results = run.map(partial(score, run.folder, fitted), chain.from_iterable(pieces))
        for part, own in zip(parts, pieces, strict=True):
            scores = _collect(run, islice(results, len(own)))
            file = save_scores(run.folder, part, scores, predictions.rules)
            with run.write() as session:
                session.add(ScoreFile(key=file, model_id=model.id))


def _collect(run: Run, results: Iterable[NDArray[Any]]) -> NDArray[Any]:
    collected = [np.empty(0, SCORE)]
    for scores in results:
        with run.write(advance=len(scores)):
            collected.append(scores)
    return np.concatenate(collected)


def _lesson(run: Run, session: Session) -> Lesson:
    project = run.project(session)
    catalogue, people = images.catalogue(session, project), labels.labelled(session, project)
    listed, tree = stages.list_stages(session, project), models.stage_tree(session, project)
    # By place and not by id, which tells the history of the outlines.
    ordinals = catalogue.ordinals(people.images, people.positions)
    order = np.argsort(ordinals)
    entries = catalogue.locate(ordinals[order])[0]
    inherited = model_files.inherited_stages(session, run.folder, project)
    return Lesson(
        catalogue=lighting.lit(session, run.folder, project, catalogue),
        labelled=ordinals[order],
        cell_ids=people.cells[order],
        stages=people.stages[order],
        groups=kinship.held_out_together(
            session, project, catalogue, entries, people.stages[order]
        ),
        picked=people.picked[order],
        answered=images.ordinals(session, catalogue, labels.answered(project)),
        tree=tree,
        positive=project.positive_id or 0,
        stage_missing=bool(
            stages.without_examples(listed, {*people.stages.tolist(), *inherited.tolist()})
        ),
        learner=project.learner,
        pretrained=run.site.settings.pretrained != "off" and project.learner == "default",
        thresholds=models.thresholds(project),
        recent_audits=audits.recent_promises(audits.outcomes(session, project), tree),
        seed=project.seed,
        inherited=Inheritance(project.inherited_key, inherited) if project.inherited_key else None,
    )
