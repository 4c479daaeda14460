"""The tables that the hierarchical classifier is measured on, and how a fit is measured."""

import csv
import gzip
import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

NOT_FEATURES = ("ID", "label", "parent", "split")


@dataclass(frozen=True, eq=False)
class Table:
    features: NDArray[np.float64]
    text: dict[str, NDArray[np.str_]]  # the other columns

    @classmethod
    def read(cls, data: Path, name: str) -> Self:
        with gzip.open(data / "tables" / f"{name}.csv.gz", "rt", newline="") as file:
            header, *rows = csv.reader(file)
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        text = {key: np.array(columns.pop(key)) for key in NOT_FEATURES if key in columns}
        return cls(np.array([*columns.values()], float).T.copy(), text)


def timed_fit(model: Any, *arguments: Any, **options: Any) -> float:
    """CPU seconds."""
    start = time.process_time()
    model.fit(*arguments, **options)
    return time.process_time() - start


def with_memory(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    """From a fresh process on one thread: the result, and the MB in use before and at the peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watched, work, *arguments).result()


def _watched(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float, float]:
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            seen.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    with threadpool_limits(1):
        result = work(*arguments)
    done.set()
    return result, seen[0] / 1e6, max(seen) / 1e6
