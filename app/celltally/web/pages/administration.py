"""The administrators' page of accounts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from celltally.services import administration, invitations
from celltally.web.access import AsAdministrator, RowId, Site, address_of
from celltally.web.pages.accounts import Text, shown_once
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, render

router = APIRouter(prefix="/accounts")
Switch = Annotated[bool | None, Form()]


@router.get("")
def show_accounts(
    _: AsAdministrator, visit: Visit, done: Literal["changed", "disabled", "revoked"] | None = None
) -> Response:
    return _page(visit, done=done)


@router.post("/invitations")
def invite(
    maker: AsAdministrator,
    visit: Visit,
    request: Request,
    site: Site,
    administrator: Switch = None,
    note: Text = "",
) -> Response:
    role: invitations.Offered = "administrator" if administrator else None
    try:
        with site.database.write() as session:
            secret = invitations.invite(session, maker, None, role, note)
    except MENDABLE as problem:
        return _page(visit, problem, note=note)
    visit.session.commit()  # the request's view is from before the write
    return shown_once(_page(visit, link=address_of(request, "join", secret)))


@router.post("/invitations/{invitation_id}/revoke")
def revoke_invitation(invitation_id: RowId, _: AsAdministrator, site: Site) -> Response:
    with site.database.write() as session:
        invitations.revoke(session, invitation_id)
    return go_to("/accounts?done=revoked")


@router.post("/{user_id}")
def change_account(
    user_id: RowId,
    by: AsAdministrator,
    visit: Visit,
    site: Site,
    administrator: Switch = None,
    disabled: Switch = None,
) -> Response:
    try:
        with site.database.write() as session:
            user = administration.change_account(session, user_id, administrator, disabled)
    except MENDABLE as problem:
        return _page(visit, problem)
    if user.id == by.id and (user.disabled or not user.is_admin):
        return go_to("/")
    return go_to(f"/accounts?done={'disabled' if disabled else 'changed'}")


@router.post("/{user_id}/reset")
def make_reset_link(
    user_id: RowId, maker: AsAdministrator, visit: Visit, request: Request, site: Site
) -> Response:
    with site.database.write() as session:
        user = administration.get_account(session, user_id)
        secret = administration.start_reset(session, user, maker)
    return shown_once(_page(visit, link=address_of(request, "reset", secret), reset=user))


def _page(visit: Visit, problem: Exception | None = None, **context: object) -> Response:
    people = {
        "accounts": administration.list_accounts(visit.session),
        "invitations": invitations.list_open(visit.session),
    }
    return render("account/accounts.html", problem, user=visit.user, **people, **context)
