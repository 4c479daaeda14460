"""A task in a module of its own, so that each new process has next to nothing to load."""

import os


def double_or_die(numbers):
    return [2 * number if number else os._exit(1) for number in numbers]
