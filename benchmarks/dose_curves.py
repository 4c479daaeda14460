"""How often an EC50's interval holds the truth: `python -m benchmarks.dose_curves`."""

from tests.trials.dose_curves import coverage


def main() -> None:
    cases = {
        "One replicate": {"replicates": 1},
        "One replicate, a rise to 25% only": {"replicates": 1, "end": 0.25},
        "Three replicates": {"replicates": 3},
        "Two replicates whose EC50s differ": {"replicates": 2, "drift": 0.4},
        "Three replicates whose EC50s differ": {"replicates": 3, "drift": 0.4},
        "Three replicates, no effect": {"replicates": 3, "end": 0.05},
        "Three replicates, EC50 at the highest dose": {"replicates": 3, "ec50": 80},
    }
    for name, case in cases.items():
        fitted, held, width = coverage(1000, **case)
        intervals = f", {held:.1%} held, high / low {width:.2f}" if fitted > 0.01 else ""
        print(f"{name}: {fitted:.1%} fitted{intervals}")


if __name__ == "__main__":
    main()
