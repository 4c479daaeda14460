from contextlib import ExitStack
from itertools import count

import pytest

from tests.deployment.programs import Program


@pytest.fixture
def start(tmp_path):
    """Starts a program, which ends with the test."""
    numbers = count()

    def start(*words, **variables):
        program = Program(tmp_path / f"{next(numbers)}.log", words, **variables)
        stack.callback(program.stop)
        return program

    with ExitStack() as stack:
        yield start
