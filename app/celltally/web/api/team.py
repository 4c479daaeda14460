"""A project's members and invitations."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from celltally.services import invitations, members, projects
from celltally.web.access import AsManager, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.people import InvitationList, Link, Words, describe_invitations, link_to

router = APIRouter()


class MemberList(Answer):
    members: list[members.Member]


class RoleChange(BaseModel, extra="forbid"):
    role: projects.Role


class NewMember(RoleChange):
    name: Words


class ProjectInvitation(RoleChange):
    note: Words = ""


@router.get("/members")
def list_members(project: AsViewer, session: Reader) -> MemberList:
    """Administrators may work in the project without being members."""
    return MemberList(members=members.list_members(session, project))


@router.post("/members", status_code=201)
def add_member(body: NewMember, project: AsManager, site: Site) -> MemberList:
    with site.database.write() as session:
        members.add_member(session, project, body.name, body.role)
        return list_members(project, session)


@router.patch("/members/{user_id}")
def change_role(
    user_id: RowId, body: RoleChange, project: AsManager, user: SignedIn, site: Site
) -> MemberList:
    with site.database.write() as session:
        members.set_role(session, project, user, user_id, body.role)
        return list_members(project, session)


@router.delete("/members/{user_id}", status_code=204)
def remove_member(user_id: RowId, project: AsManager, user: SignedIn, site: Site) -> None:
    """Their labels are kept, and the cells that they hold go back to the queue."""
    with site.database.write() as session:
        members.set_role(session, project, user, user_id, None)


@router.get("/invitations")
def list_project_invitations(project: AsManager, session: Reader) -> InvitationList:
    return describe_invitations(session, project)


@router.post("/invitations", status_code=201)
def invite_to_project(
    body: ProjectInvitation, project: AsManager, user: SignedIn, request: Request, site: Site
) -> Link:
    """The link is given only here, and works once."""
    with site.database.write() as session:
        secret = invitations.invite(session, user, project, body.role, body.note)
    return link_to(request, "join", secret)


@router.delete("/invitations/{invitation_id}", status_code=204)
def revoke_project_invitation(invitation_id: RowId, project: AsManager, site: Site) -> None:
    with site.database.write() as session:
        invitations.revoke(session, invitation_id, project)
