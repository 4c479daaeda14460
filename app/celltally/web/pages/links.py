"""Where invitations and reset links lead. Opening one spends nothing: chat programs open links."""

from fastapi import APIRouter, Request, Response

from celltally.services import accounts, administration, invitations
from celltally.web import passwords
from celltally.web.access import Caller, Reader, SignedIn, Site
from celltally.web.pages.accounts import Text, signed_in
from celltally.web.pages.rendering import MENDABLE, go_to, render, url

router = APIRouter()


@router.get("/join/{secret}")
def show_invitation(secret: str, session: Reader, user: Caller) -> Response:
    invitation = invitations.read(session, secret)
    gains = user and invitations.adds_to(session, invitation, user)
    return render("account/join.html", user=user, invitation=invitation, secret=secret, gains=gains)


@router.post("/join/{secret}")
def register(
    secret: str,
    request: Request,
    site: Site,
    reader: Reader,
    name: Text = "",
    password: Text = "",
    again: Text = "",
) -> Response:
    invitation = invitations.read(reader, secret)
    try:
        password_hash = accounts.hash_password(passwords.confirmed(password, again))
        with site.database.write() as session:
            _, user = invitations.register(session, secret, name, password_hash)
    except MENDABLE as problem:
        return render("account/join.html", problem, invitation=invitation, secret=secret, name=name)
    return signed_in(request, site, user, _start(invitation))


@router.post("/join/{secret}/accept")
def accept(secret: str, user: SignedIn, site: Site) -> Response:
    with site.database.write() as session:
        return go_to(_start(invitations.accept(session, secret, user)))


@router.get("/reset/{secret}")
def reset_form(secret: str, session: Reader) -> Response:
    return render("account/reset.html", account=administration.account_to_reset(session, secret))


@router.post("/reset/{secret}")
def reset_password(
    secret: str, request: Request, site: Site, reader: Reader, password: Text = "", again: Text = ""
) -> Response:
    account = administration.account_to_reset(reader, secret)
    try:
        password_hash = accounts.hash_password(passwords.confirmed(password, again))
    except MENDABLE as problem:
        return render("account/reset.html", problem, account=account)
    with site.database.write() as session:
        user = administration.finish_reset(session, secret, password_hash)
    return signed_in(request, site, user, "/")


def _start(invitation: invitations.Invitation) -> str:
    if invitation.project is None:
        return "/"
    return url(invitation.project) + ("/queue" if invitation.role == "labeller" else "")
