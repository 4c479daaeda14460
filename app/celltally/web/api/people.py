"""Accounts and invitations, for administrators and for those who hold a link."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally.db.tables import Project, User
from celltally.services import accounts, administration, invitations
from celltally.web.access import AsAdministrator, Reader, RowId, SignedIn, Site, address_of
from celltally.web.api.bodies import Answer

router = APIRouter()
Words = Annotated[str, Field(max_length=1_000)]


class Account(Answer):
    id: int
    name: str
    administrator: bool
    disabled: bool


class AccountList(Answer):
    accounts: list[Account]


class AccountChange(BaseModel, extra="forbid"):
    administrator: bool | None = None
    disabled: bool | None = None


class Link(Answer):
    link: str
    secret: str


class InvitationAnswer(Answer):
    id: int
    note: str
    project: str | None
    role: str | None
    maker: str
    expires_at: float | None


class InvitationList(Answer):
    invitations: list[InvitationAnswer]


class NewInvitation(BaseModel, extra="forbid"):
    administrator: bool = False
    note: Words = ""


class Secret(BaseModel, extra="forbid"):
    secret: Words = Field(description="The last part of the link.")


class Reset(Secret):
    password: Words


class Registration(Reset):
    name: Words


@router.get("/accounts")
def list_accounts(_: AsAdministrator, session: Reader) -> AccountList:
    return AccountList(accounts=list(map(describe_account, administration.list_accounts(session))))


@router.patch("/accounts/{user_id}")
def change_account(user_id: RowId, body: AccountChange, _: AsAdministrator, site: Site) -> Account:
    """Disabling ends its sessions, tokens and links, and keeps its labels."""
    with site.database.write() as session:
        changed = administration.change_account(session, user_id, **body.model_dump())
        return describe_account(changed)


@router.post("/accounts/{user_id}/reset", status_code=201)
def make_reset_link(user_id: RowId, maker: AsAdministrator, request: Request, site: Site) -> Link:
    with site.database.write() as session:
        user = administration.get_account(session, user_id)
        return link_to(request, "reset", administration.start_reset(session, user, maker))


@router.post("/reset")
def reset_password(body: Reset, reader: Reader, site: Site) -> Account:
    """Needs no token: the link's secret is the proof."""
    administration.account_to_reset(reader, body.secret)
    password_hash = accounts.hash_password(body.password)
    with site.database.write() as session:
        return describe_account(administration.finish_reset(session, body.secret, password_hash))


@router.get("/invitations")
def list_invitations(_: AsAdministrator, session: Reader) -> InvitationList:
    """Every open invitation, those to projects too."""
    return describe_invitations(session)


@router.post("/invitations", status_code=201)
def invite(body: NewInvitation, maker: AsAdministrator, request: Request, site: Site) -> Link:
    """For an account that is in no project yet."""
    role: invitations.Offered = "administrator" if body.administrator else None
    with site.database.write() as session:
        return link_to(request, "join", invitations.invite(session, maker, None, role, body.note))


@router.delete("/invitations/{invitation_id}", status_code=204)
def revoke_invitation(invitation_id: RowId, _: AsAdministrator, site: Site) -> None:
    with site.database.write() as session:
        invitations.revoke(session, invitation_id)


@router.post("/invitations/accept")
def accept_invitation(body: Secret, user: SignedIn, site: Site) -> InvitationAnswer:
    """For the caller's own account."""
    with site.database.write() as session:
        return _describe_invitation(invitations.accept(session, body.secret, user))


@router.post("/invitations/register", status_code=201)
def register(body: Registration, reader: Reader, site: Site) -> Account:
    """Makes a new account. Needs no token: the link's secret is the proof."""
    invitations.read(reader, body.secret)
    password_hash = accounts.hash_password(body.password)
    with site.database.write() as session:
        _, user = invitations.register(session, body.secret, body.name, password_hash)
        return describe_account(user)


def describe_account(user: User) -> Account:
    return Account(id=user.id, name=user.name, administrator=user.is_admin, disabled=user.disabled)


def describe_invitations(session: Session, project: Project | None = None) -> InvitationList:
    listed = invitations.list_open(session, project)
    return InvitationList(invitations=list(map(_describe_invitation, listed)))


def link_to(request: Request, page: str, secret: str) -> Link:
    return Link(link=address_of(request, page, secret), secret=secret)


def _describe_invitation(invitation: invitations.Invitation) -> InvitationAnswer:
    project = invitation.project.name if invitation.project else None
    names = {"project": project, "maker": invitation.maker.name}
    return InvitationAnswer.model_validate(vars(invitation) | names)
