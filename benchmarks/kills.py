"""`kill -9` at random moments: `python -m benchmarks.kills [--kills N] [--seed N]`.

Rounds of import, labelling, training and export go to a server and a worker, and then to an
installation that nobody disturbs. With CELLTALLY_TEST_DATABASE=postgres, both are on Postgres.
A kill ends the server, the worker, or all the processes that run the worker's tasks.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.trials.kills import trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        work, desk = trial(Path(folder), given.kills, given.seed)
    for (phase, victim), count in sorted(desk.kills.items()):
        print(f"{phase}, {victim}: {count} kills")
    print(f"Calls without an answer: {desk.lost_answers}. Jobs cut off: {desk.jobs_cut_off}.")
    print(
        f"{len(work.exports[-1]):,} cells and {len(work.confirmed):,} labels: none lost or doubled."
    )
    print(f"`check` was clean, and the exports of {work.rounds} rounds equal the undisturbed ones.")


if __name__ == "__main__":
    main()
