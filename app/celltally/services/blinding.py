"""A cell that waits for a person's blind answer shows them nobody's opinion, on any page."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Lease, Project, User
from celltally.services.cells import CellRow

HIDDEN = "hidden"  # in place of its source
REASONS = ("audit", "second")


def held_blind(session: Session, project: Project, user: User) -> set[int]:
    """Lapsed leases too, since they can be renewed."""
    held = select(Lease.cell_id).filter_by(project_id=project.id, user_id=user.id)
    return set(session.scalars(held.where(Lease.reason.in_(REASONS))))


def veiled(cell: CellRow, blind: Collection[int]) -> CellRow:
    if cell.id not in blind:
        return cell
    return cell._replace(
        stage=None, source=HIDDEN, confidence=None, sure_stage=None, called_positive=False
    )
