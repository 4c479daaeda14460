"""Queries over more values than a database takes in one statement."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_batches(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
