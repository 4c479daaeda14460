"""A project's stages: names, colours, keys, order and parents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import Model, Project, Stage, Vote, WithdrawnVote
from celltally.errors import ConflictError, InputError, TooLargeError
from celltally.learning.stage_tree import LEVELS
from celltally.services import jobs, models
from celltally.services.lookup import owned
from celltally.services.names import clean_name, folded

NOT_A_CELL = "not a cell"
# Okabe and Ito's colour-blind-safe palette, then the darker tones of Tol's.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499"),
)
_LIST = select(Stage).filter_by(project_id=bindparam("id")).order_by(Stage.built_in, Stage.position)


@dataclass(frozen=True)
class StageSpec:
    name: str
    parent: str | None = None
    colour: str | None = None
    key: str | None = None


def list_stages(session: Session, project: Project) -> list[Stage]:
    """In the project's order, with `not a cell` last."""
    return list(session.scalars(_LIST, {"id": project.id}))


def by_name(session: Session, project: Project) -> dict[str, Stage]:
    """Keyed by `folded` name."""
    return {folded(stage.name): stage for stage in list_stages(session, project)}


def named(session: Session, project: Project, name: str) -> Stage:
    if (stage := by_name(session, project).get(folded(name))) is None:
        raise InputError(f"This project has no stage named “{name}”.")
    return stage


def get_stage(session: Session, project: Project, stage_id: int) -> Stage:
    return owned(session, project, Stage, stage_id)


def set_positive(
    session: Session, project: Project, stage_id: int | None, working_point: float
) -> None:
    """The stage whose cells should not be missed, and the least score that calls a cell one."""
    if stage_id and get_stage(session, project, stage_id).built_in:
        raise InputError(f"“{NOT_A_CELL}” cannot be the positive stage.")
    if not 0 < working_point < 1:
        raise InputError("The working point must be above 0 and below 1 (100%).")
    project = session.get_one(Project, project.id)
    if project.positive_id != stage_id:
        _retrain_if_trained(session, project)
    project.positive_id, project.working_point = stage_id, working_point


def add_built_in(session: Session, project: Project) -> None:
    session.add(
        Stage(
            project_id=project.id,
            name=NOT_A_CELL,
            colour="#8a8f98",
            key="0",
            position=0,
            built_in=True,
        )
    )


def add_stages(session: Session, project: Project, specs: Sequence[StageSpec]) -> list[Stage]:
    """Make those that are new, parents too. What a spec leaves out stays as it is."""
    known = by_name(session, project)
    added = [_ensure(session, project, known, spec.name) for spec in specs]
    for stage, spec in zip(added, specs, strict=True):
        if spec.parent:
            stage.parent_id = _ensure(session, project, known, spec.parent).id
        _restyle(stage, spec, list(known.values()))
    _check_tree(list(known.values()))
    return added


def set_stages(session: Session, project: Project, specs: Sequence[StageSpec]) -> None:
    """Make the project's stages exactly these, in this order. `not a cell` always stays."""
    if len({folded(spec.name) for spec in specs}) < len(specs):
        raise InputError("A stage is listed twice.")
    session.execute(update(Stage).filter_by(project_id=project.id).values(parent_id=None))
    kept = {folded(name) for spec in specs for name in (spec.name, spec.parent or "")}
    for name, stage in by_name(session, project).items():
        if name not in kept and not stage.built_in:
            remove_stage(session, project, stage.id)
    _reorder(session, project, add_stages(session, project, specs))
    _retrain_if_trained(session, project)


def edit_stage(session: Session, project: Project, stage_id: int, spec: StageSpec) -> None:
    """Rename and restyle a stage, and give it this parent or none. Its labels stay with it."""
    stage, name = get_stage(session, project, stage_id), clean_name(spec.name, "stage")
    if by_name(session, project).get(folded(name), stage) is not stage:
        raise ConflictError(f"There is already a stage named “{name}”.")
    if stage.built_in and name != stage.name:
        raise InputError(f"“{NOT_A_CELL}” is built in and keeps its name.")
    parent_before = stage.parent_id
    stage.name, stage.parent_id = name, None
    add_stages(session, project, [spec])
    if stage.parent_id != parent_before:
        _retrain_if_trained(session, project)


def move_stage(session: Session, project: Project, stage_id: int, steps: int) -> None:
    stage, order = get_stage(session, project, stage_id), list_stages(session, project)
    index = order.index(stage)
    order.insert(max(index + steps, 0), order.pop(index))
    _reorder(session, project, order)


def remove_stage(session: Session, project: Project, stage_id: int) -> None:
    stage = get_stage(session, project, stage_id)
    if stage.built_in:
        raise InputError(f"“{NOT_A_CELL}” is built in and cannot be removed.")
    votes = (select(func.count()).where(t.stage_id == stage.id) for t in (Vote, WithdrawnVote))
    if count := sum(session.scalars(query).one() for query in votes):
        raise ConflictError(f"“{stage.name}” has {count} labels. Merge it, or remove it with them.")
    session.execute(update(Stage).filter_by(parent_id=stage.id).values(parent_id=stage.parent_id))
    session.execute(delete(Stage).filter_by(id=stage.id))
    session.execute(update(Project).filter_by(positive_id=stage.id).values(positive_id=None))
    # Its labels may have been changed so recently that a model still predicts it.
    if models.withdraw(session, project, stage.id) or models.newest(session, project):
        jobs.enqueue(session, project, "train")


def parents(stages: Sequence[Stage]) -> set[int]:
    """The ids of the stages that have sub-stages."""
    return {stage.parent_id for stage in stages if stage.parent_id}


def lineages(stages: Sequence[Stage]) -> dict[str, list[str]]:
    """By name: the stage's own name, and then those of the stages above it."""
    by_id = {stage.id: stage for stage in stages}

    def lineage(stage: Stage) -> list[str]:
        return [stage.name, *(lineage(by_id[stage.parent_id]) if stage.parent_id else ())]

    return {stage.name: lineage(stage) for stage in stages}


def nested(
    stages: Sequence[Stage], parent_id: int | None = None, depth: int = 0
) -> list[tuple[int, int]]:
    """Each stage's index and depth, with sub-stages right after their parent."""
    return [
        entry
        for index, stage in enumerate(stages)
        if stage.parent_id == parent_id
        for entry in [(index, depth), *nested(stages, stage.id, depth + 1)]
    ]


def unpredictable(stages: Sequence[Stage], model: Model | None) -> list[Stage]:
    """The stages that the model has seen no example of."""
    return without_examples(stages, set(model.stage_ids if model else ()))


def without_examples(stages: Sequence[Stage], examples: set[int]) -> list[Stage]:
    covered = parents(stages) | examples
    return [stage for stage in stages if stage.id not in covered and not stage.built_in]


def _ensure(session: Session, project: Project, known: dict[str, Stage], name: str) -> Stage:
    if folded(name) not in known:
        if len(known) > limits.STAGES:
            raise TooLargeError(f"A project can have at most {limits.STAGES} stages.")
        colours, keys = [s.colour for s in known.values()], {s.key for s in known.values()}
        known[folded(name)] = Stage(
            project_id=project.id,
            name=clean_name(name, "stage"),
            colour=min(PALETTE, key=colours.count),
            key=next((key for key in "123456789" if key not in keys), None),
            position=max(stage.position for stage in known.values()) + 1,
        )
        session.add(known[folded(name)])
        session.flush()
    return known[folded(name)]


def _restyle(stage: Stage, spec: StageSpec, stages: Sequence[Stage]) -> None:
    if spec.colour:
        if not re.fullmatch("#[0-9a-fA-F]{6}", spec.colour):
            raise InputError(f"The colour of “{stage.name}” must look like #0072b2.")
        stage.colour = spec.colour.lower()
    if spec.key:
        if not re.fullmatch("[0-9a-zA-Z]", spec.key):
            raise InputError(f"The key of “{stage.name}” must be one digit or letter.")
        for other in stages:
            if other.key == spec.key.lower():
                other.key = stage.key
        stage.key = spec.key.lower()


def _check_tree(stages: Sequence[Stage]) -> None:
    by_id = {stage.id: stage for stage in stages}
    for stage in stages:
        if stage.parent_id and (stage.built_in or by_id[stage.parent_id].built_in):
            raise InputError(f"“{NOT_A_CELL}” cannot have a parent or be one.")
        ancestor = stage
        for _ in range(LEVELS - 1):
            ancestor = by_id.get(ancestor.parent_id or 0, ancestor)
        if ancestor.parent_id:
            raise InputError(f"“{stage.name}” is its own parent or over {LEVELS} levels deep.")


def _reorder(session: Session, project: Project, first: Sequence[Stage]) -> None:
    for position, stage in enumerate(dict.fromkeys([*first, *list_stages(session, project)])):
        stage.position = position


def _retrain_if_trained(session: Session, project: Project) -> None:
    if models.newest(session, project):
        jobs.enqueue(session, project, "train")
