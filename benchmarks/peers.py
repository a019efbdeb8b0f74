"""tabrl beside its fastest peers. It checks their answers and writes docs/benchmarks.md's tables.

Run `python benchmarks/peers.py` on Linux, with the `peers` extra. It exits with 1 on a miss.
"""

import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TABLES = re.compile(r"(?<=<!-- peers -->\n).*(?=<!-- end -->)", re.DOTALL)
# It makes JAX many times faster for one run, and a little slower for a batch.
ONE_RUN = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
PACKAGES = "torch", "jax", "numba", "highspy", "scipy"


def rows(module, function, *arguments, cores=1, xla_flags=""):
    """In a new process, since libraries count the cores and read their flags once."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_rows, module, function, arguments, cores, xla_flags).result()


def _rows(module, function, arguments, cores, xla_flags):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
    os.environ |= {"XLA_FLAGS": xla_flags, "OMP_NUM_THREADS": "1"}
    found = []
    for row in getattr(import_module(module), function)(*arguments):
        print(*row, file=sys.stderr)
        found.append(row)
    return found


def rate(per_second):
    return f"{per_second / 1e6:.3g} M" if per_second >= 1e6 else f"{float(f'{per_second:.3g}'):,g}"


def table(*lines):
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([header, "|---" * len(lines[0]) + "|", *body])


def cells(row):
    target = "" if row.target is None else f"{row.target:g}" + ", **missed**" * row.missed
    return row.work, row.peer, rate(row.ours), rate(row.theirs), f"{row.ratio:.3g}", target


def hardware():
    import torch

    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = name[1] if name else platform.machine()
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{processor} ({torch.backends.cpu.get_cpu_capability()}); {versions}."


def main():
    compared = [
        *rows("learning", "comparisons", (1000, 32)),
        *rows("learning", "comparisons", (1,), xla_flags=ONE_RUN),
        *rows("learning", "on_two_cores", cores=2),
        *rows("solving", "comparisons"),
    ]
    firsts = [
        (name, *map("{:.1f}".format, times)) for name, *times in rows("first_result", "seconds")
    ]
    text = "\n\n".join(
        [
            hardware(),
            table(("work", "peer", "tabrl", "the peer", "ratio", "target"), *map(cells, compared)),
            table(("seconds to the first result", "cold", "cached"), *firsts),
        ]
    )
    print(text)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(TABLES.sub(lambda _: f"{text}\n", page), encoding="utf-8")
    return any(row.missed for row in compared)


if __name__ == "__main__":
    sys.exit(main())
