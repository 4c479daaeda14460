"""Feature tables as Parquet, in and out. It needs pyarrow, which is an extra."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any, BinaryIO

from celltally.errors import InputError
from celltally.formats.archives import Sink
from celltally.formats.tables.csv_text import as_text

MARK = b"PAR1"
VALUES_AT_ONCE = 500_000


def is_installed() -> bool:
    return find_spec("pyarrow") is not None


def need_pyarrow() -> None:
    if not is_installed():
        raise InputError("Parquet needs pyarrow: pip install 'celltally[parquet]'. Or use CSV.")


def parquet_pieces(
    types: Sequence[tuple[str, str]], parts: Iterable[Sequence[Any]]
) -> Iterator[bytes]:
    """`types` pairs each heading with pyarrow's type. A part is a list of columns; NaN is null."""
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    sink, schema = Sink(), pyarrow.schema(list(types))
    with ParquetWriter(sink, schema, use_dictionary=False, write_statistics=False) as writer:
        for columns in parts:
            arrays = (pyarrow.array(column, from_pandas=True) for column in columns)
            typed = [a.cast(kind) for a, kind in zip(arrays, schema.types, strict=True)]
            writer.write_table(pyarrow.table(typed, schema=schema))
            yield sink.drain()
    yield sink.drain()


def parquet_rows(file: BinaryIO) -> Iterator[list[str]]:
    """The headings and then each row, as a CSV would spell them."""
    need_pyarrow()
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(file)
        yield list(table.schema_arrow.names)
        for batch in table.iter_batches(1 + VALUES_AT_ONCE // len(table.schema_arrow.names)):
            yield from map(list, zip(*map(_texts, batch.columns), strict=True))
    except (pyarrow.ArrowException, OSError, ZeroDivisionError) as error:
        raise InputError("The Parquet file is damaged, or has a column of lists.") from error


def _texts(column: Any) -> list[str]:
    texts: list[str] = column.cast("string").fill_null("").to_pylist()
    return list(map(as_text, texts)) if "string" in str(column.type) else texts
