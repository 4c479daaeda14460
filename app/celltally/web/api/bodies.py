"""What the API's requests and answers have in common."""

from typing import Annotated

from pydantic import BaseModel, Field

from celltally.web.access import LARGEST_ID

CellId = Annotated[int, Field(ge=0, le=LARGEST_ID)]


class Answer(BaseModel, from_attributes=True):
    """Filled from the attributes of a row or a record."""


class Failure(BaseModel):
    detail: str
