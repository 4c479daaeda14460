"""One thread for a task: there is a process for each core, and sums then come out alike."""

import os
from functools import cache

from threadpoolctl import threadpool_limits

THREAD_COUNTS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)


@cache
def use_one_thread() -> None:
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))
    threadpool_limits(1)  # for libraries that are loaded already
