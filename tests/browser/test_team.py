import re
from uuid import uuid4

from playwright.sync_api import expect

from tests.browser.acting import PASSWORD, click


def choose_password(page, label, password):
    page.get_by_label(label, exact=True).fill(password)
    page.get_by_label(f"{label} again").fill(password)
    page.keyboard.press("Enter")


def invite(project, role):
    project.open("team")
    project.page.get_by_label("Role to invite to").select_option(role)
    click(project.page, "Make a link")
    expect(project.page.get_by_role("heading", name="Open invitations")).to_be_visible()
    return project.page.get_by_label("Invitation link").input_value()


def join(guest, link):
    name = f"guest {uuid4().hex[:6]}"
    guest.goto(link)
    guest.get_by_label("Name").fill(name)
    choose_password(guest, "Password", PASSWORD)
    expect(guest.locator(".account summary")).to_have_text(name)
    return name


def test_a_person_is_invited_promoted_removed_and_added(page, empty_project, new_page, server):
    guest = new_page(server)
    name = join(guest, invite(empty_project, "viewer"))
    link = invite(empty_project, "labeller")
    guest.goto(link)
    click(guest, "Sign out and use another account")
    click(guest, "Sign in", "link")
    guest.get_by_label("Name").fill(name)
    guest.get_by_label("Password").fill(PASSWORD)
    click(guest, "Sign in")
    click(guest, "Accept")
    expect(guest).to_have_url(re.compile("/queue$"))

    empty_project.open("team")
    role = page.get_by_label(f"Role of {name}", exact=True)
    expect(role).to_have_value("labeller")
    role.select_option("manager")
    click(page, f"Save the role of {name}")
    expect(page.get_by_text("The role is changed")).to_be_visible()
    assert guest.request.get(f"{empty_project.api}/invitations").ok
    guest.goto("/")
    click(page, f"Remove {name}")
    expect(page.get_by_text("Their labels are kept")).to_be_visible()
    assert guest.request.get(empty_project.api).status == 404
    page.get_by_label("Account name").fill(name)
    click(page, "Add")
    expect(role).to_have_value("labeller")

    link = invite(empty_project, "viewer")
    click(page, "Revoke the invitation")
    expect(page.get_by_text("The invitation is revoked")).to_be_visible()
    assert guest.request.get(link).status == 404


def test_an_account_is_made_reset_promoted_and_disabled(page, new_page, server):
    page.goto("/accounts")
    click(page, "Make a link")
    guest = new_page(server)
    name = join(guest, page.get_by_label("Invitation link").input_value())
    page.goto("/accounts")
    click(page, f"Reset link for {name}")
    guest.goto(page.get_by_label("Password reset link").input_value())
    choose_password(guest, "New password", "another password")
    expect(guest).to_have_url(server.address)
    click(page, f"Make administrator: {name}")
    expect(page.get_by_text("The account is changed")).to_be_visible()
    assert guest.request.get("/api/v1/accounts").ok
    click(page, f"Disable {name}")
    expect(page.get_by_text("The account is disabled")).to_be_visible()
    guest.reload()
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_token_is_made_copied_and_revoked(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/tokens")
    page.get_by_label("New token").fill("nightly")
    click(page, "Make the token")
    click(page, "Copy")
    expect(page.get_by_text("Copied.")).to_be_visible()
    bearer = {"Authorization": f"Bearer {page.evaluate('navigator.clipboard.readText()')}"}
    assert page.request.get("/api/v1/me", headers=bearer).ok
    click(page, "Revoke nightly")
    expect(page.get_by_text("The token is revoked")).to_be_visible()
    assert page.request.get("/api/v1/me", headers=bearer).status == 401
