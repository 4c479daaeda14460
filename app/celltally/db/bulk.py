"""Thousands of rows sent with one statement, as JSON.

Sent one by one, each costs a turn at the interpreter, which the server's threads share, while
every label waits for the write lock.
"""

from typing import Any

from sqlalchemy import FunctionElement, Subquery, bindparam, cast, column, literal_column, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine

from celltally.db.tables.base import Json


def sent_rows(**kinds: type[TypeEngine[Any]]) -> Subquery:
    """A table of the statement's parameter `rows`, a list of tuples with these columns."""
    row = _Rows(bindparam("rows", type_=Json)).table_valued(column("value")).c.value
    items = (_Item(row, literal_column(str(at))) for at in range(len(kinds)))
    named = zip(items, kinds.items(), strict=True)
    return select(*(cast(item, kind).label(name) for item, (name, kind) in named)).subquery()


class _Rows(FunctionElement[Any]):
    name, inherit_cache = "rows", True
    sql = ("json_each({})", "jsonb_array_elements(CAST({} AS jsonb))")


class _Item(FunctionElement[Any]):
    inherit_cache = True
    sql = ("json_extract({}, '$[{}]')", "({} ->> {})")


@compiles(_Rows)
@compiles(_Item)
def _write(element: _Rows | _Item, compiler: SQLCompiler, **options: Any) -> str:
    sqlite, postgres = element.sql
    parts = (compiler.process(part, **options) for part in element.clauses)
    return (sqlite if compiler.dialect.name == "sqlite" else postgres).format(*parts)
