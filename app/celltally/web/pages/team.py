"""A project's members and invitations."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from celltally.db.tables import Project
from celltally.services import administration, invitations, members, projects
from celltally.web.access import AsManager, AsViewer, RowId, Site, address_of
from celltally.web.pages.accounts import Text, shown_once
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url

router = APIRouter()
Role = Annotated[projects.Role, Form()]
Done = Literal["added", "changed", "removed", "revoked"]


@router.get("/team")
def show_team(project: AsViewer, visit: Visit, done: Done | None = None) -> Response:
    return _page(visit, project, done=done)


@router.post("/team/members")
def add_member(
    project: AsManager, visit: Visit, site: Site, role: Role, account: Text = ""
) -> Response:
    try:
        with site.database.write() as session:
            members.add_member(session, project, account, role)
    except MENDABLE as problem:
        return _page(visit, project, problem, account=account, role=role)
    return go_to(f"{url(project)}/team?done=added")


@router.post("/team/members/{user_id}")
def change_role(
    user_id: RowId, project: AsManager, visit: Visit, site: Site, role: Role
) -> Response:
    return _set_role(visit, site, project, user_id, role)


@router.post("/team/members/{user_id}/remove")
def remove_member(user_id: RowId, project: AsManager, visit: Visit, site: Site) -> Response:
    return _set_role(visit, site, project, user_id, None)


@router.post("/team/invitations")
def invite(
    project: AsManager, visit: Visit, request: Request, site: Site, role: Role, note: Text = ""
) -> Response:
    try:
        with site.database.write() as session:
            secret = invitations.invite(session, visit.user, project, role, note)
    except MENDABLE as problem:
        return _page(visit, project, problem, note=note, role=role)
    visit.session.commit()  # the request's view is from before the write
    link = address_of(request, "join", secret)
    return shown_once(_page(visit, project, link=link, role=role))


@router.post("/team/invitations/{invitation_id}/revoke")
def revoke_invitation(invitation_id: RowId, project: AsManager, site: Site) -> Response:
    with site.database.write() as session:
        invitations.revoke(session, invitation_id, project)
    return go_to(f"{url(project)}/team?done=revoked")


def _set_role(
    visit: Visit, site: Site, project: Project, user_id: int, role: projects.Role | None
) -> Response:
    try:
        with site.database.write() as session:
            members.set_role(session, project, visit.user, user_id, role)
            has_left = projects.role_in(session, visit.user, project) is None
    except MENDABLE as problem:
        return _page(visit, project, problem)
    done = "changed" if role else "removed"
    return go_to("/" if has_left else f"{url(project)}/team?done={done}")


def _page(
    visit: Visit, project: Project, problem: Exception | None = None, **context: object
) -> Response:
    people = {
        "members": members.list_members(visit.session, project),
        "administrators": administration.administrators(visit.session),
        "invitations": invitations.list_open(visit.session, project),
    }
    return visit.render("team", project, problem, **people, **context)
