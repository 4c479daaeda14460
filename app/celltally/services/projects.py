"""Projects, who may work in them, and their settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Membership, Model, Project, User
from celltally.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from celltally.services import credentials, jobs, labels, models, stages
from celltally.services.names import clean_name

Role = Literal["viewer", "labeller", "manager"]  # each may do all that those before it may
Learner = Literal["default", "hierarchical", "paper"]
_NAMED = select(Project).filter_by(name=bindparam("name"), deleted_at=None)
_VISIT = (
    credentials.HOLDER.add_columns(Project, Membership.role)
    .outerjoin(Project, (Project.name == bindparam("name")) & Project.deleted_at.is_(None))
    .outerjoin(Membership, (Membership.project_id == Project.id) & (Membership.user_id == User.id))
)


@dataclass(frozen=True)
class Summary:
    images: int
    cells: int
    labels: int
    model: Model | None
    jobs: int  # waiting or running


def create_project(session: Session, name: str, manager: User | None = None) -> Project:
    project = Project(name=_checked_name(session, name))
    session.add(project)
    session.flush()
    stages.add_built_in(session, project)
    if manager:
        session.add(Membership(project_id=project.id, user_id=manager.id, role="manager"))
    return project


def may_create(session: Session, user: User) -> bool:
    """Its maker manages it, and so may import the server's folders and invite people."""
    manages = select(Membership.user_id).filter_by(user_id=user.id, role="manager")
    return user.is_admin or session.scalar(manages.limit(1)) is not None


def rename(session: Session, project: Project, name: str) -> Project:
    project = session.get_one(Project, project.id)
    project.name = _checked_name(session, name, project)
    return project


def find_project(session: Session, name: str) -> Project | None:
    return session.scalar(_NAMED, {"name": clean_name(name, "project")})


def get_project(session: Session, name: str) -> Project:
    """For the command line, which may work in any project."""
    project = find_project(session, name)
    if project is None:
        raise _no_such_project(name)
    return project


def visit(
    session: Session, kind: credentials.Kind, secret: str, name: str
) -> tuple[User | None, Project | None, str | None]:
    """Who holds the secret, the project of this name, and their role in it, in one query."""
    given = credentials.presented(kind, secret) | {"name": clean_name(name, "project")}
    user, project, held = session.execute(_VISIT, given).first() or (None, None, None)
    return user, project, user and _effective(user, held)


def admit(name: str, project: Project | None, held: str | None, role: Role) -> Project:
    """To an outsider, a project looks the same as one that does not exist."""
    if project is None or held is None:
        raise _no_such_project(name)
    if get_args(Role).index(held) < get_args(Role).index(role):
        raise ForbiddenError(f"This needs the role {role}; yours is {held}.")
    return project


def role_in(session: Session, user: User, project: Project) -> str | None:
    membership = session.get(Membership, (project.id, user.id))
    return _effective(user, membership.role if membership else None)


def _effective(user: User, held: str | None) -> str | None:
    return "manager" if user.is_admin else held


def list_projects(session: Session, user: User) -> Sequence[Project]:
    query: Select[Project] = select(Project).filter_by(deleted_at=None).order_by(Project.name)
    if not user.is_admin:
        query = query.join(Membership).where(Membership.user_id == user.id)
    return session.scalars(query).all()


def summarise(session: Session, project: Project, labelled: int | None = None) -> Summary:
    """Give the number of `labelled` cells if they have just been read."""
    sizes = select(func.count(Image.block_id), func.coalesce(func.sum(Image.cell_count), 0))
    images, cells = session.execute(sizes.where(Image.project_id == project.id)).one()
    return Summary(
        images=images,
        cells=cells,
        labels=labels.count_labelled(session, project) if labelled is None else labelled,
        model=models.published(session, project),
        jobs=jobs.count_open(session, project),
    )


def change_settings(
    session: Session,
    project: Project,
    *,
    learner: Learner | None = None,
    accept: float | None = None,
    review: float | None = None,
    count_border: bool | None = None,
) -> Project:
    project = session.get_one(Project, project.id)
    if learner == "paper" and project.from_tables:
        raise InputError(
            "The learner “paper” needs the shape and grey-level features that celltally measures "
            "in images, and these cells came from a table. Choose another learner."
        )
    before = (project.learner, project.accept, project.review)
    project.learner = learner or project.learner
    project.accept = project.accept if accept is None else accept
    project.review = project.review if review is None else review
    project.count_border = project.count_border if count_border is None else count_border
    if not 0 < project.review <= project.accept <= 1:
        raise InputError(
            "Both thresholds must be above 0 and at most 1 (100%), "
            "and the one for review cannot be above the one for accepting."
        )
    if before != (project.learner, project.accept, project.review):
        jobs.enqueue(session, project, "train")
    return project


def _checked_name(session: Session, name: str, owner: Project | None = None) -> str:
    name = clean_name(name, "project")
    if "/" in name or "\\" in name or not name.strip("."):
        raise InputError("A project's name cannot hold a slash or be only dots.")
    if find_project(session, name) not in (None, owner):
        raise ConflictError(f"There is already a project named “{name}”.")
    return name


def _no_such_project(name: str) -> NotFoundError:
    return NotFoundError(f"There is no project named “{name}”.")
