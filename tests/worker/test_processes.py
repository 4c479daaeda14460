import os
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection

import psutil
import pytest

from celltally.worker.processes import Processes
from celltally.worker.run import Run


def die_halfway_through_the_answer():
    def cut_short(pipe, answer):
        os.write(pipe.fileno(), len(answer).to_bytes(4) + answer[:1])
        os._exit(1)

    Connection._send_bytes = cut_short


def test_a_slot_outlives_its_process_whenever_that_dies():
    with Processes(1) as executor:
        with pytest.raises(ValueError, match="In the task's process"):
            executor.submit(int, "one").result()
        (idle := psutil.Process(executor.submit(os.getpid).result())).kill()
        while idle.is_running() and (idle.status(), idle.num_threads()) != ("zombie", 1):
            pass
        assert executor.submit(os.getpid).result() != idle.pid
        with pytest.raises(BrokenExecutor):
            executor.submit(die_halfway_through_the_answer).result(120)


def test_a_batch_stays_whole_if_its_process_died_by_chance(empty_lab):
    deaths = [BrokenExecutor]

    def total(numbers):
        if deaths:
            raise deaths.pop()
        return sum(numbers)

    with ThreadPoolExecutor(1) as executor:
        run = Run(empty_lab.site, None, executor)
        assert list(run.map_batches(total, [[1, 2], [4]], str)) == [(2, 3), (1, 4)]
