"""Time and peak memory of the command line, with an empty compile cache and with a full one.

Run `python benchmarks/commands.py`. It exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

REPRODUCE = "reproduce four-cell --no-progress"
# What is measured, the command, and its limits in seconds and GB.
CASES = [
    ("help", "--help", 1.5, 2),
    ("reproduction, first time", REPRODUCE, 240, 2),
    ("reproduction, compiled", REPRODUCE, 75, 2),
    ("one step, saved", "train --env four-cell --steps 1 --no-progress --no-report --out a", 5, 2),
    ("resume, one more step", "resume a --steps 2 --no-progress", 5, 2),
    ("report", "report a", 10, 2),
    ("solve", "solve soccer", 10, 2),
]


def measure(words, folder):
    """Seconds, and the peak GB of the process with all its children (shared pages count once)."""
    caches = {"TABRL_CACHE": f"{folder}/tabrl", "TORCHINDUCTOR_CACHE_DIR": f"{folder}/torch"}
    command = [sys.executable, "-m", "tabrl.runners.cli", *words.split()]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, env=os.environ | caches, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.5) == 0, f"tabrl {words} failed"
            break
    return time.perf_counter() - started, peak / 1e9


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for name, words, most_seconds, most_memory in CASES:
            seconds, memory = measure(words, folder)
            missed |= seconds > most_seconds or memory > most_memory
            print(f"{name}: {seconds:.1f} s (target {most_seconds}), {memory:.2f} GB", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
