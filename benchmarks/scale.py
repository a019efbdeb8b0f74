"""A sweep from the command line, with its logs, checkpoints and report, as runs and steps grow.

Run `python benchmarks/scale.py` on two cores. It exits with 1 if a target is missed.
"""

import sys
from tempfile import TemporaryDirectory

from commands import measure

SWEEP = (
    "train --env four-cell --alpha 0.001 0.003 0.01 0.03 0.1 --epsilon 0.1 0.2 0.5 1 --no-progress"
    " --route compiled --workers 2"
)
CASES = {
    "640 runs": "--seeds 32 --steps 1000000",
    "the same, with no curves and no report": "--seeds 32 --steps 1000000 --metrics --no-report",
    "the same, with curves and no report": "--seeds 32 --steps 1000000 --no-report",
    "ten times the runs": "--seeds 320 --steps 1000000",
    "four times the steps": "--seeds 32 --steps 4000000",
}


def main():
    with TemporaryDirectory() as folder:
        measure(f"{SWEEP} --steps 1", folder)  # compiles
        found = []
        for name, flags in CASES.items():
            found.append(measure(f"{SWEEP} {flags}", folder))
            print(f"{name}: {found[-1][0]:.1f} s, {found[-1][1]:.2f} GB", flush=True)
    (seconds, memory), (bare, _), (logged, _), crowd, (_, long_memory) = found
    met = [
        seconds < 30,
        logged < 1.1 * bare,
        crowd[0] <= 10 * seconds and crowd[1] <= 10 * memory,
        long_memory < 1.1 * memory,
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
