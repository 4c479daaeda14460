"""What all tables have in common."""

import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Integer, MetaData
from sqlalchemy.orm import DeclarativeBase, mapped_column

_Long = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys itself
Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[float, mapped_column(default=time.time)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"), index=True)]

# Files, open pages and scripts remember ids, so the id of a deleted row is never used again.
FRESH_IDS = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: _Long,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[int]: JSON,
    }
