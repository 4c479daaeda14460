"""What all tables have in common."""

import json
import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    BigInteger,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

_Long = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys itself
Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[float, mapped_column(default=time.time)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"), index=True)]

# Files, open pages and scripts remember ids, so the id of a deleted row is never used again.
FRESH_IDS = {"sqlite_autoincrement": True}


class Json(TypeDecorator[Any]):
    """As text, since Postgres's own type refuses NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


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
        dict[str, Any]: Json,
        list[str]: Json,
        list[int]: Json,
    }
