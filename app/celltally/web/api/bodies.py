"""What the API's requests and answers have in common."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from celltally.web.access import LARGEST_ID

CellId = Annotated[int, Field(ge=0, le=LARGEST_ID)]


Time = Annotated[
    int | None,
    Query(
        description="A time point, from 1. Default: for counts, all; else the last with most wells."
    ),
]
# The time point that an answer is of. A project with only one does not mention it.
WhenSeveral = Annotated[int | None, Field(exclude_if=lambda time: time is None)]


class Answer(BaseModel, from_attributes=True):
    """Filled from the attributes of a row or a record."""


class Failure(BaseModel):
    detail: str
