"""Read damaged copies of files under a memory cap: `python damaging.py SCRATCH ROUNDS FILE...`.

Prints, as JSON, how many were refused and what went wrong. It runs apart, for the cap's sake.
"""

import json
import random
import re
import resource
import signal
import sys
from pathlib import Path

import numpy as np

from celltally.errors import InputError
from celltally.formats.images.pictures import inspect_file, read_pictures

HUGE = (b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\x60\xea\0\0", b"\0\0\0\0", b"\0\0\0\x40")
# Where the formats keep sizes and offsets, besides the start and the end of the file.
HEADERS = re.compile(
    rb"ZISRAW|DV[\0-\4]\0|\xda\xce\xbe\x0a|u\0i\0[WHC]\0|N\0u\0m\0b\0e\0r\0O|B\0y\0t\0e\0s\0I|II\*\0|Size[XYZCT]="
)


class Endless(BaseException):
    pass


def mutated(content, marks, chance):
    changed = bytearray(content)
    for _ in range(chance.choice((1, 1, 4))):
        near = chance.choice(
            (0, max(len(content) - 600, 0), chance.choice(marks), chance.choice(marks))
        )
        at = min(near + chance.randrange(chance.choice((64, 600))), len(content) - 4)
        value = chance.choice((*HUGE, chance.randbytes(1), b"9"))
        changed[at : at + len(value)] = value
    return changed


def outcome(path):
    """Its pixels, or None if it is refused. Endless if that takes 20 s of processor time."""
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)
    try:
        means = inspect_file(path)["channel_means"]
        return [np.array(means, float), *(picture.pixels for picture in read_pictures(path))]
    except InputError:
        return None


def try_file(source, path, rounds, report):
    content, chance = source.read_bytes(), random.Random(source.name)
    marks = [0, *(match.start() for match in HEADERS.finditer(content))]
    whole = outcome(source)
    for number in range(rounds):
        is_cut = number % 3 == 0
        length = chance.choice(
            (chance.randrange(len(content)), len(content) - chance.randrange(1, 99))
        )
        path.write_bytes(content[:length] if is_cut else mutated(content, marks, chance))
        try:
            found = outcome(path)
        except (Exception, Endless) as error:
            report["faults"].append(f"{source.name} {number}: {error!r}")
            continue
        report["refused"] += found is None
        if (
            is_cut
            and found
            and not (len(found) == len(whole) and all(map(np.array_equal, found, whole)))
        ):
            report["faults"].append(f"{source.name} {number}: misread when cut at {length}")


def give_up(*_):
    raise Endless


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    signal.signal(signal.SIGVTALRM, give_up)
    scratch, rounds, *files = sys.argv[1:]
    report = {"refused": 0, "faults": []}
    for file in files:
        try_file(Path(file), Path(scratch, "damaged.tif"), int(rounds), report)
    print(json.dumps(report))
