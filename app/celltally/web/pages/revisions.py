"""Lets a page that updates by itself ask whether anything has been saved since it was drawn."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from celltally.web.access import Site


@dataclass(frozen=True)
class _Revision:
    now: str
    seen: bool


def _revision(site: Site, seen: str = "") -> _Revision:
    now = site.database.revision()
    return _Revision(now, now == seen)


# Make it a route's first parameter. It must be read before the request's view of the database is
# fixed, or a change in between would be marked as seen and never shown.
Revision = Annotated[_Revision, Depends(_revision)]
