"""The paper's tables, with our results beside its own."""

from functools import partial
from itertools import product
from typing import NamedTuple

import torch
from rich.table import Table
from torch import Tensor

from ....games.four_cell import ACTIONS, S1, S2, S3, Position, closed_form, four_cell
from ....planning import Plan, best_response
from ...result import Result
from ...tables import new_table, plus_minus
from ..measures import median_and_range, percent_won
from . import paper

GAME = four_cell(paper.DRAW)
H, V = ACTIONS.index("H"), ACTIONS.index("V")
OVER_SEEDS = "paper", "mean ± 95%", "median", "range"


class Findings(NamedTuple):
    planned: dict[str, Plan]  # by solver
    trained: dict[str, Result]  # by partner
    challengers: dict[str, Result]  # SimpleQ against each of those
    safe: dict[str, Result]  # safe-minimax-q, by partner
    short: dict[str, Result]  # by solver


def tables(findings: Findings) -> list[Table]:
    return [
        _solution(findings.planned),
        _convergence(findings.trained),
        _strategies("Table 2", "MiniMax", findings.trained),
        _strategies("Table 3", "HandMade", findings.trained),
        _matches(findings),
        _open_problem(findings),
        _solvers(findings.short),
    ]


def _over_seeds(published: float | None, samples: Tensor, style: str) -> list[str]:
    cell = "" if published is None else f"{published:{style}}"
    return [cell, plus_minus(samples, style), *median_and_range(samples, style)]


def _solution(planned: dict[str, Plan]) -> Table:
    states, s2 = [GAME.index(state) for state in (S1, S2, S3)], GAME.index(S2)
    *scalars, matrices = closed_form(paper.GAMMA, paper.DRAW)
    columns = [[*scalars, *torch.tensor(matrices, dtype=torch.float64).flatten()]]
    for best in planned.values():
        strategies = best.row[s2, H], best.row[s2, V], best.col[s2, V]
        columns.append([*best.value[states], *strategies, *best.q[states].flatten()])
    names = ["V1", "V2", "V3", "p", "q", "r"]
    names += [f"Q{state}({a}, {b})" for state, a, b in product("123", ACTIONS, ACTIONS)]
    values = torch.tensor(columns, dtype=torch.float64)
    table = new_table(
        f"Section 3: the solution for gamma {paper.GAMMA} and d {paper.DRAW}",
        "",
        "paper",
        "closed form",
        *planned,
        caption=f"The planner is within {(values - values[0]).abs().max():.0e} of the closed form.",
    )
    for name, row in zip(names, values.T, strict=True):
        table.add_row(name, str(paper.OPTIMAL.get(name, "")), *(f"{value:.10f}" for value in row))
    return table


def _convergence(trained: dict[str, Result]) -> Table:
    table = new_table(
        "Table 1: distance from the optimum after training",
        "partner",
        "measure",
        *OVER_SEEDS,
        caption="Our Q error sums the squares of all 108; the paper does not define its own.",
    )
    for name, result in trained.items():
        error, exploitability = result.curves["q_error"], result.curves["exploitability"]
        published = paper.PARTNERS[name].q_error
        table.add_row(name, "Q error", *_over_seeds(published, error[:, -1], ".2f"))
        table.add_row("", "exploitability", *_over_seeds(None, exploitability[:, -1], ".3f"))
    return table


def _strategies(title: str, partner: str, trained: dict[str, Result]) -> Table:
    table = new_table(
        f"{title}: strategies in S2 after training against {partner}",
        "",
        "row",
        "optimal",
        *OVER_SEEDS,
        caption="With the ball, A plays H with probability p and V with q; without it, V with r.",
    )
    for name, ball, action in (("p", "A", H), ("q", "A", V), ("r", "B", V)):
        optimal = getattr(closed_form(paper.GAMMA, paper.DRAW), name)
        for row, published in enumerate(paper.PARTNERS[partner].strategies[name]):
            state = GAME.index(Position((row, 0), (row, 1), ball))
            learned = _over_seeds(published, trained[partner].policy[:, state, action], ".4f")
            table.add_row(name, ("top", "bottom")[row], f"{optimal:.4f}", *learned)
    return table


def won_in_windows(challenger: Result) -> Tensor:
    """`[seeds, points]`: the frozen policy's share of the games decided in each window."""
    return 100 * (1 - challenger.curves["win_rate"])


def _matches(findings: Findings) -> Table:
    table = new_table(
        "Table 4: % of decided games won by the frozen minimax-Q policy",
        "partner",
        "against",
        *OVER_SEEDS,
        caption="SimpleQ learns during its match. The other rates are exact, not sampled.",
    )
    handmade = findings.planned["exact"].col
    for name, result in findings.trained.items():
        exact = partial(percent_won, GAME, result.policy)
        windows = won_in_windows(findings.challengers[name])
        won = {
            "HandMade": exact(handmade),
            "Random": exact(torch.full_like(handmade, 1 / len(ACTIONS))),
            "SimpleQ": windows.nanmean(1),
            "its last 10%": windows[:, -windows.shape[1] // 10 :].nanmean(1),
            "best response": exact(best_response(GAME, result.policy, paper.GAMMA).policy),
        }
        for place, (rival, rate) in enumerate(won.items()):
            cells = _over_seeds(paper.PARTNERS[name].won.get(rival), rate, ".2f")
            table.add_row("" if place else name, rival, *cells)
        table.add_section()
    return table


def _open_problem(findings: Findings) -> Table:
    table = new_table(
        "The open problem: exploitability after training",
        "partner",
        *("minimax-q", "range", "safe-minimax-q", "range"),
        caption="Medians over seeds. safe-minimax-q has its default settings.",
    )
    for name in paper.PARTNERS:
        cells = [
            median_and_range(results[name].curves["exploitability"][:, -1], ".4f")
            for results in (findings.trained, findings.safe)
        ]
        table.add_row(name, *cells[0], *cells[1])
    return table


def _solvers(short: dict[str, Result]) -> Table:
    exact, layer = short.values()
    table = new_table(
        f"Learning through each solver: {len(exact.runs)} seeds, {exact.steps[-1]:,} steps",
        "solver",
        "squared Q error",
        "exploitability",
        caption=f"The learned Q tables differ by at most {(exact.q - layer.q).abs().max():.0e}.",
    )
    for solver, result in short.items():
        finals = (result.curves[name][:, -1] for name in ("q_error", "exploitability"))
        table.add_row(solver, *(plus_minus(final, ".6f") for final in finals))
    return table
