"""Work cut into pieces that one statement or one transaction can take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_batches(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


def weighed_batches(
    values: Iterable[T], weight: Callable[[T], int], heaviest: int, longest: int
) -> Iterator[Sequence[T]]:
    """A batch ends with the value that takes it to either limit."""
    batch, total = [], 0
    for value in values:
        batch.append(value)
        total += weight(value)
        if total >= heaviest or len(batch) >= longest:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
