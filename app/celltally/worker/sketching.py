"""The job that keeps the cells' sketches up to date. Labels and retrains do not change them."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import update
from sqlalchemy.orm import Session

from celltally.compute.sketching import fit_sketcher, sketch
from celltally.db.tables import SketchFile
from celltally.services import images, likeness
from celltally.storage.catalogue import Catalogue
from celltally.storage.sketches import Sketcher, StoredSketches, all_described, described
from celltally.worker.run import Run

CELLS_PER_TASK = 50_000


@dataclass(frozen=True)
class Plan:
    sketcher_key: str | None  # None if a new one is needed
    kept: list[str]  # newest first
    waiting: Catalogue
    dropped: list[str]


def sketching_due(run: Run, session: Session, catalogue: Catalogue) -> bool:
    plan = _plan(run, session, catalogue)
    return bool(plan.waiting.cell_count or plan.dropped)


def run_sketching(run: Run) -> None:
    """Saves everything in one go, so that the sketches in use are always of one basis."""
    with run.read() as session:
        project = run.project(session)
        catalogue, seed = images.catalogue(session, project), project.seed
        plan = _plan(run, session, catalogue)
    made = _make(run, plan, seed) if plan.waiting.cell_count else {}
    files = [key for key, is_basis in made.items() if not is_basis]
    outdone = StoredSketches(run.folder, [*files, *plan.kept], catalogue).unused()
    with run.write() as session:
        gone = SketchFile.key.in_([*plan.dropped, *outdone])
        session.execute(update(SketchFile).where(gone).values(unused_since=time.time()))
        session.add_all(
            SketchFile(project_id=run.job.project_id, key=key, is_basis=is_basis)
            for key, is_basis in made.items()
        )
        run.finish(session)


def _make(run: Run, plan: Plan, seed: int) -> dict[str, bool]:
    """The new files' keys, and whether each is the basis."""
    run.begin_step("Noting what each cell looks like", plan.waiting.cell_count)
    basis = plan.sketcher_key or run.call(partial(fit_sketcher, run.folder, plan.waiting, seed))
    made, parts = {} if plan.sketcher_key else {basis: True}, plan.waiting.split(CELLS_PER_TASK)
    for part, key in zip(parts, run.map(partial(sketch, run.folder, basis), parts), strict=True):
        with run.write(advance=part.cell_count):
            made[key] = False
    return made


def _plan(run: Run, session: Session, catalogue: Catalogue) -> Plan:
    basis, keys = likeness.sketch_keys(session, run.project(session))
    if basis and catalogue.cell_count:
        sketcher = Sketcher.load(run.folder, basis)
        stored = StoredSketches(run.folder, keys, catalogue)
        if not _outgrown(sketcher, catalogue, stored.missing):
            waiting = stored.missing
            if sketcher.pretrained:
                waiting |= described(catalogue) & ~stored.with_view()
            return Plan(basis, keys, _with_cells(catalogue, waiting), stored.unused())
    everything = _with_cells(catalogue, np.ones(len(catalogue.images), bool))
    return Plan(None, [], everything, [basis, *keys] if basis else [])


def _with_cells(catalogue: Catalogue, entries: NDArray[np.bool_]) -> Catalogue:
    return catalogue.select(entries & (catalogue.counts > 0))


def _outgrown(sketcher: Sketcher, catalogue: Catalogue, missing: NDArray[np.bool_]) -> bool:
    """Once half the cells are new to it, so that all the work stays in proportion to the cells."""
    known = min(sketcher.population, int(catalogue.counts[~missing].sum()))
    return 2 * known <= catalogue.cell_count or (
        all_described(catalogue) and not sketcher.pretrained
    )
