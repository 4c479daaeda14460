"""Thousands of rows read without the ORM."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Executable
from sqlalchemy.orm import Session


def plain_rows(session: Session, query: Executable) -> list[tuple[Any, ...]]:
    """Of numbers and text, as the driver gives them, which is several times quicker."""
    session.flush()
    with session.connection().execute(query) as result:
        return list(result.cursor.fetchall())


def decoded(texts: Sequence[str]) -> list[Any]:
    """A JSON column of `plain_rows`, in one go."""
    return list(json.loads(f"[{','.join(texts)}]"))
