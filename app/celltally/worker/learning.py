"""The two jobs that follow new labels: train and refill the queue, then score every cell."""

from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from celltally.compute.scoring import score
from celltally.compute.training import Fitted, Lesson, refit, train
from celltally.db.tables import ScoreFile
from celltally.services import images, jobs, labels, models, queue, stages
from celltally.worker.run import Run

CELLS_PER_TASK = 100_000

# The last model that this process fitted, so that scoring need not fit it again.
_last_fitted: dict[str | None, Fitted] = {}


def run_training(run: Run) -> None:
    run.begin_step("Learning from the labels")
    with run.read() as session:
        lesson, learner = _lesson(run, session), run.project(session).learner
    fitted, picks = run.call(partial(train, run.folder, lesson, queue.LENGTH))
    entries = queue.entries(lesson.catalogue, **vars(picks))
    with run.write() as session:
        project, then = run.project(session), None
        present = {stage.id for stage in stages.list_stages(session, project)}
        if fitted is None:
            models.withdraw(session, project)
        elif present.issuperset(fitted.stage_ids):  # else the retrain that waits will do
            models.add_model(
                session, project, learner, fitted.key, len(lesson.labelled), fitted.stage_ids
            )
            _last_fitted.clear()
            _last_fitted[fitted.key] = fitted
            then = jobs.enqueue(session, project, "score")
        queue.replace(session, project, entries)
        run.finish(session, then)


def run_scoring(run: Run) -> None:
    """Publishes the newest model once it has scored every image."""
    with run.read() as session:
        project = run.project(session)
        model = next(iter(models.in_use(session, project)), None)
        predictions = models.predictions(session, run.folder, project, model)
    if model and model.key:
        unscored = predictions.catalogue.select(predictions.unscored)
        parts = unscored.split(CELLS_PER_TASK)
        run.begin_step("Classifying every cell", unscored.cell_count)
        fitted = _last_fitted.get(model.key) or run.call(
            partial(refit, run.folder, model.key, model.learner)
        )
        for part, key in zip(
            parts, run.map(partial(score, run.folder, fitted), parts), strict=True
        ):
            with run.write(advance=part.cell_count) as session:
                session.add(ScoreFile(key=key, model_id=model.id))
    with run.write() as session:
        if model:
            models.publish(session, model.id)
        run.finish(session)


def _lesson(run: Run, session: Session) -> Lesson:
    project = run.project(session)
    catalogue, people = images.catalogue(session, project), labels.labelled(session, project)
    # "Abnormal" is no rival to its own sub-stages, so a label on a parent stage teaches nothing.
    usable = ~np.isin(people.stages, list(stages.parents(stages.list_stages(session, project))))
    return Lesson(
        catalogue=catalogue,
        labelled=catalogue.ordinals(people.images, people.positions)[usable],
        stages=people.stages[usable],
        answered=images.ordinals(session, catalogue, labels.answered(project)),
        learner=project.learner,
        thresholds=models.thresholds(project),
        seed=project.seed,
    )
