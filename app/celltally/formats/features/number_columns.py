"""Turn a long table's columns into numbers, some rows at a time, and see which hold none."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.formats.tables.numbers import AMBIGUOUS, USUAL_MARK, marks_of, value_of

Floats = NDArray[np.float64]
MISSING = {"", "na", "n/a", "nan", "-nan", "<na>", "null", "none", "-", "–", "—", "?", "∞", "-∞"}
MISSING |= {"#n/a", "#div/0!", "#num!", "#value!", "#name?"}
MISSING |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
_COMMON_GAPS = {"": "nan", "NA": "nan"}
LARGEST = float(np.finfo(np.float32).max)


def value_error(line: int, column: str, text: str, fault: str) -> InputError:
    return InputError(f"Line {line}, column {column}: {text.strip()[:60]!r} {fault}")


@dataclass
class Tally:
    """What a column has held so far."""

    name: str
    numbers: int = 0
    texts: int = 0
    fault: InputError | None = None  # its first value that could not be read
    steps: int = 0  # rows whose number is whole, and one more than the last row's
    rises: int = 0  # or any amount more
    last: float = math.nan

    @property
    def counts_rows(self) -> bool:
        """Also if it starts again in each image, or if rows were taken out."""
        gaps = self.numbers - 1
        return (
            (gaps >= 3 and self.steps == gaps)
            or (gaps >= 20 and self.steps >= 0.75 * gaps)
            or (gaps >= 30 and self.rises == gaps)
        )

    def add(self, values: Floats) -> None:
        changes, self.last = np.diff(values, prepend=self.last), values[-1]
        self.numbers += int(np.count_nonzero(~np.isnan(values)))
        changes = changes[values == np.rint(values)]
        self.steps += int(np.count_nonzero(changes == 1))
        self.rises += int(np.count_nonzero(changes > 0))


class NumberColumns:
    """A table has one decimal mark. The first rows that have any settle which."""

    def __init__(self, names: Sequence[str], separator: str) -> None:
        self.tallies = [Tally(name) for name in names]
        self._usual, self._mark = USUAL_MARK[separator], ""

    def read(self, lines: Sequence[int], columns: Sequence[Sequence[str]]) -> Floats:
        """Columns × rows, with NaN for what is missing or is no number."""
        joined = ["\n".join(texts) for texts in columns]
        if not self._mark:
            pairs = zip(columns, joined, strict=True)
            self._settle([texts for texts, whole in pairs if "." in whole or "," in whole])
        values = np.empty((len(columns), len(lines)))
        for tally, texts, whole, row in zip(self.tallies, columns, joined, values, strict=True):
            plain = self._plain(texts, whole)
            row[:] = self._one_by_one(tally, lines, texts) if plain is None else plain
            row[np.abs(row) > LARGEST] = np.nan
            tally.add(row)
        return values

    def _settle(self, columns: Sequence[Sequence[str]]) -> None:
        texts = chain.from_iterable(zip(*columns, strict=True))
        found = (marks[0] for text in texts if len(marks := marks_of(text.strip())) == 1)
        if shown := Counter(islice(found, 1_000)):
            self._mark = shown.most_common(1)[0][0]
        elif any(self._usual in t and marks_of(t.strip()) for t in chain.from_iterable(columns)):
            self._mark = self._usual

    def _plain(self, texts: Sequence[str], whole: str) -> Floats | None:
        """The fast way, for a column in which every number is spelt as Python would."""
        if "_" in whole or ("." in whole and self._mark != "."):
            return None
        spelt = whole.replace(",", ".").split("\n") if self._mark == "," else texts
        for attempt in (spelt, map(_COMMON_GAPS.get, spelt, spelt)) * (len(spelt) == len(texts)):
            with suppress(ValueError):
                return np.fromiter(map(float, attempt), np.float64, len(texts))
        return None

    def _one_by_one(self, tally: Tally, lines: Sequence[int], texts: Sequence[str]) -> list[float]:
        read = {text: self._value(text.strip()) for text in set(texts)}
        for line, text in zip(lines, texts, strict=True):
            if isinstance(fault := read[text], str):
                tally.fault = tally.fault or value_error(line, tally.name, text, fault)
                is_number = bool(marks_of(text.strip()))
                tally.numbers, tally.texts = tally.numbers + is_number, tally.texts + 1 - is_number
        return [math.nan if isinstance(value := read[text], str) else value for text in texts]

    def _value(self, text: str) -> float | str:
        """The number, or what is wrong with it."""
        if text.casefold() in MISSING:
            return math.nan
        readings = {mark: value_of(text, mark) for mark in marks_of(text)}
        if not readings:
            return "is not a number. Correct it, or leave it empty."
        if self._mark:
            return readings.get(self._mark, "has another decimal mark than the other numbers.")
        return readings.popitem()[1] if len(set(readings.values())) == 1 else AMBIGUOUS
