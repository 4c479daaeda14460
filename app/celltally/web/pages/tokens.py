"""A person's API tokens."""

from fastapi import APIRouter, Response

from celltally.services import tokens
from celltally.web.access import RowId, SignedIn, Site
from celltally.web.pages.accounts import Text, shown_once
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, render

router = APIRouter(prefix="/tokens")


@router.get("")
def show_tokens(visit: Visit, revoked: bool = False) -> Response:
    return _page(visit, revoked=revoked)


@router.post("")
def make_token(visit: Visit, site: Site, name: Text = "") -> Response:
    try:
        with site.database.write() as session:
            secret = tokens.make_token(session, visit.user, name)
    except MENDABLE as problem:
        return _page(visit, problem, name=name)
    visit.session.commit()  # the request's view is from before the write
    return shown_once(_page(visit, secret=secret))


@router.post("/{token_id}/revoke")
def revoke_token(token_id: RowId, user: SignedIn, site: Site) -> Response:
    with site.database.write() as session:
        tokens.revoke_token(session, user, token_id)
    return go_to("/tokens?revoked=true")


def _page(visit: Visit, problem: Exception | None = None, **context: object) -> Response:
    listed = tokens.list_tokens(visit.session, visit.user)
    return render("account/tokens.html", problem, user=visit.user, tokens=listed, **context)
