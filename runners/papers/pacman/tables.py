"""Table 1 beside our results, and the paper's claims put to the test."""

from typing import NamedTuple

from rich.table import Table
from torch import Tensor

from ...result import Result
from ...statistics import mean_interval
from ...tables import new_table, plus_minus
from . import paper


class Findings(NamedTuple):
    result: Result
    frozen: Tensor  # [games, runs]
    controls: dict[str, Tensor]  # each [games]


def by_machine(values: Tensor) -> Tensor:
    """`[runs, ...]` as `[machines, gammas, seeds, ...]`."""
    return values.unflatten(0, (len(paper.MACHINES), len(paper.GAMMAS), -1))


def measures(findings: Findings) -> dict[str, Tensor]:
    """Each `[machines, gammas, seeds]`."""
    curves, steps = findings.result.curves, findings.result.steps
    games = steps.diff(prepend=steps.new_zeros(1))
    per_run = {
        "score": (curves["mean_return"] * games).sum(1) / games.sum(),
        "best": curves["best_return"][:, -1],
        "untried": curves["untried"][:, -1],
        "frozen": findings.frozen.mean(0),
    }
    return {name: by_machine(values) for name, values in per_run.items()}


def tables(findings: Findings) -> list[Table]:
    found = measures(findings)
    machines = [_machines(findings, found, place) for place in range(len(paper.GAMMAS))]
    return [*machines, _controls(findings.controls), _claims(found)]


def _machines(findings: Findings, found: dict[str, Tensor], place: int) -> Table:
    seeds, games = found["score"].shape[-1], int(findings.result.steps[-1])
    table = new_table(
        f"Table 1 at gamma {paper.GAMMAS[place]}: mean ± 95% over {seeds} seeds",
        "scale, C, eps",
        "paper",
        "learning",
        "best",
        "frozen",
        "untried",
        caption=f"Learning: the mean of {games} training games. Frozen: {len(findings.frozen)} "
        "greedy games after them. Untried: pairs, in the states that were reached.",
    )
    for number, machine in enumerate(paper.MACHINES):
        own = {name: values[number, place] for name, values in found.items()}
        table.add_row(
            f"{number}: " + ", ".join(f"{setting:g}" for setting in machine[:-1]),
            f"{machine.score:,}",
            plus_minus(own["score"], ",.0f"),
            f"{own['best'].max():,.0f}",
            plus_minus(own["frozen"], ",.0f"),
            plus_minus(own["untried"], ".1f"),
        )
    return table


def _controls(controls: dict[str, Tensor]) -> Table:
    table = new_table(
        "Controls on the same macros: mean ± 95% over games", "", "games", "score", "best"
    )
    for name, scores in controls.items():
        table.add_row(name, str(len(scores)), plus_minus(scores, ",.0f"), f"{scores.max():,.0f}")
    return table


def verdict(differences: Tensor) -> str:
    _, low, high = mean_interval(differences)
    return "holds" if low > 0 else "reversed" if high < 0 else "not shown"


def _claims(found: dict[str, Tensor]) -> Table:
    table = new_table(
        "The paper's claims, by the difference between two machines",
        "claim",
        "gamma",
        "difference",
        "verdict",
        caption="A claim holds if the 95% interval of the seeds' differences is above 0. The "
        "intervals are not widened for the number of claims.",
    )
    for text, measure, higher, lower in paper.CLAIMS:
        differences = found[measure][higher] - found[measure][lower]
        for place, (gamma, own) in enumerate(zip(paper.GAMMAS, differences, strict=True)):
            shown = plus_minus(own, ",.0f" if measure == "score" else ".1f")
            label = "" if place else f"{text} ({higher} - {lower})"
            table.add_row(label, str(gamma), shown, verdict(own))
    return table
