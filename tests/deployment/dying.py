"""A task for other processes, which can import it without the rest of the tests."""

import psutil


def dying_once(mark, task, *items):
    """The first process that has done such a task is killed before it can answer."""
    result = task(*items)
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return result
    return psutil.Process().kill()
