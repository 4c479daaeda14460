"""Faults that the rows show by themselves, each as a sentence."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select
from sqlalchemy.orm import aliased

from celltally.db.tables import Base, Cell, Image, Label, MovedVote, Vote, WithdrawnVote

CASTING = ("label", "unsure")
OWN_ACTS = (*CASTING, "clear", "withdraw", "restore")


def damage(connection: Connection) -> list[str]:
    """Postgres has no such check without an extension, but fails on a page that it cannot read."""
    if connection.dialect.name != "sqlite":
        return []
    found = connection.exec_driver_sql("PRAGMA integrity_check").scalars()
    return [f"The database is damaged: {line}" for line in found if line != "ok"]


def row_faults(connection: Connection) -> Iterator[str]:
    for sentence, query in (*_references(), *_cell_counts(), *_votes(), *_log()):
        for row in connection.execute(query.execution_options(yield_per=1_000)):
            yield sentence.format(*row)


Rule = tuple[str, Select[*tuple[Any, ...]]]


def _references() -> Iterator[Rule]:
    for table in Base.metadata.sorted_tables:
        for key in sorted(table.foreign_keys, key=lambda key: key.parent.name):
            ours, theirs = key.parent, key.column.table.alias().c[key.column.name]
            yield (
                f"{ours} names row {{}} of {key.column.table}, which is missing.",
                select(ours).distinct().where(ours.is_not(None), ~exists().where(theirs == ours)),
            )


def _cell_counts() -> Iterator[Rule]:
    count, last = func.count(Cell.position), func.coalesce(func.max(Cell.position), -1)
    query = select(Image.id, Image.name, Image.cell_count, count).outerjoin(Cell)
    yield (
        "Image {} ({}) should have {} cells in unbroken order, and has {}.",
        query.where(Image.block_id.is_not(None))
        .group_by(Image.id)
        .having((count != Image.cell_count) | (last != count - 1)),
    )


def _votes() -> Iterator[Rule]:
    """Each is what the label that cast it said, or what a manager has made of that."""
    for table in (Vote, WithdrawnVote):
        same = Label.stage_id.is_not_distinct_from(table.stage_id)
        moved = _followed_by(("merge", "bring back", "restore"), table)
        if table is WithdrawnVote:  # the log leaves out what is done to these
            moved |= Label.id.in_(select(MovedVote.label_id))
        query = select(table.user_id, table.cell_id).join(Label, Label.id == table.label_id)
        yield (
            "The vote of user {} on cell {} is not what the log says.",
            query.where(~(_same_voter(table) & Label.action.in_(CASTING) & (same | moved))),
        )


def _log() -> Iterator[Rule]:
    """The last thing that each person did to each cell has had its effect."""
    later, cast = aliased(Label), aliased(Label)
    outdated = exists().where(_same_voter(later), later.id > Label.id, later.action.in_(OWN_ACTS))
    last = select(Label.user_id, Label.cell_id).where(~outdated)
    voted, aside = (exists().where(_same_voter(table)) for table in (Vote, WithdrawnVote))
    removed = exists().where(_same_voter(cast), MovedVote.label_id == cast.id)
    revived = _followed_by(("bring back",))
    stale = voted.where(cast.id == Vote.label_id, cast.stage_id.is_distinct_from(Label.stage_id))
    gone = Label.action.in_((*CASTING, "restore")) & ~voted & ~_followed_by(("remove",))
    gone |= (Label.action == "withdraw") & ~aside & ~removed & ~revived
    kept = Label.action.in_(("clear", "withdraw")) & voted
    kept |= Label.action.in_(CASTING) & stale
    yield "The log has a label of user {} on cell {}, but its vote is gone.", last.where(gone)
    yield "The vote of user {} on cell {} is older than the log.", last.where(kept, ~revived)


def _same_voter(table: type[Vote | WithdrawnVote | Label]) -> ColumnElement[bool]:
    return (table.cell_id == Label.cell_id) & (table.user_id == Label.user_id)


def _followed_by(
    actions: tuple[str, ...], stage_of: type[Vote | WithdrawnVote] | None = None
) -> ColumnElement[bool]:
    later = aliased(Label)
    found = exists().where(
        later.cell_id == Label.cell_id, later.id > Label.id, later.action.in_(actions)
    )
    return found.where(later.stage_id == stage_of.stage_id) if stage_of else found
