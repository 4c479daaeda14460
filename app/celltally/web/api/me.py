"""The caller's own account, password and tokens."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from celltally.services import credentials, tokens
from celltally.web import passwords
from celltally.web.access import Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.people import Account, Words, describe_account

router = APIRouter()


class PasswordChange(BaseModel, extra="forbid"):
    current: Words = ""
    password: Words


class NewToken(BaseModel, extra="forbid"):
    name: Words


class Token(Answer):
    id: int
    name: str
    created_at: float


class MadeToken(Token):
    token: str


class TokenList(Answer):
    tokens: list[Token]


@router.get("/me")
def get_own_account(user: SignedIn) -> Account:
    return describe_account(user)


@router.put("/password", status_code=204)
def change_password(body: PasswordChange, user: SignedIn, request: Request, site: Site) -> None:
    """Signs you out in every browser. Tokens go on working."""
    passwords.change(request, site, user, body.current, body.password)


@router.get("/tokens")
def list_tokens(user: SignedIn, session: Reader) -> TokenList:
    return TokenList.model_validate({"tokens": tokens.list_tokens(session, user)})


@router.post("/tokens", status_code=201)
def make_token(body: NewToken, user: SignedIn, site: Site) -> MadeToken:
    """The token is given only here. It can do all that you can."""
    with site.database.write() as session:
        secret = tokens.make_token(session, user, body.name)
        made = Token.model_validate(credentials.check_link(session, "token", secret))
    return MadeToken(**made.model_dump(), token=secret)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: RowId, user: SignedIn, site: Site) -> None:
    with site.database.write() as session:
        tokens.revoke_token(session, user, token_id)
