"""Accounts, and how people prove who they are."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import FRESH_IDS, Base, Created, Id


class User(Base):
    __tablename__ = "users"
    id: Mapped[Id]
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]


class Credential(Base):
    """A browser session, an API token or a one-time link. Only its hash is kept."""

    __tablename__ = "credentials"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str] = mapped_column(default="")  # of a token, or whom an invitation is for
    maker_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # of a link
    # What an invitation gives.
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    role: Mapped[str | None]
    expires_at: Mapped[float | None]
    created_at: Mapped[Created]


class SignInAttempt(Base):
    __tablename__ = "sign_in_attempts"
    id: Mapped[Id]
    folded_name: Mapped[str]
    address: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[Created]
