"""The paper's table, with our results beside its own."""

from typing import NamedTuple

from rich.table import Table

from ....games.soccer import soccer
from ....planning import best_response
from ...result import Result
from ...tables import new_table, plus_minus
from ..measures import median_and_range, percent_won
from . import paper
from .hand_built import hand_built

SAFE = "The last column is ours: safe-minimax-q with its defaults, trained against random."


class Findings(NamedTuple):
    trained: dict[str, Result]  # by column
    challengers: dict[str, Result]  # a Q-learner against each of those


def tables(findings: Findings) -> list[Table]:
    return [_matches(findings), _exploitability(findings.trained)]


def _matches(findings: Findings) -> Table:
    game, drawing = soccer(), soccer(draw=paper.DRAW)
    trained, fixed = findings.trained, hand_built(game)
    rivals = {
        "random": [game.random_policy("col")] * len(trained),
        "hand-built": [fixed] * len(trained),
        "challenger": [result.policy for result in findings.challengers.values()],
        "best response": [
            best_response(game, r.policy, paper.GAMMA).policy for r in trained.values()
        ],
    }
    table = new_table(
        f"% of decided games won: mean ± 95% interval over {len(trained['MR'].runs)} seeds",
        "against",
        *trained,
        caption=f"Exact, with a draw at probability {paper.DRAW} a step. {SAFE}",
    )
    for rival, policies in rivals.items():
        pairs = zip(trained.values(), policies, strict=True)
        won = [percent_won(drawing, result.policy, col) for result, col in pairs]
        table.add_row(rival, *(plus_minus(seeds, ".1f") for seeds in won))
        if rival in paper.RIVALS:
            place = paper.RIVALS.index(rival)
            table.add_row("  paper", *(f"{c.won[place]}" for c in paper.COLUMNS.values() if c.won))
        table.add_section()
    return table


def _exploitability(trained: dict[str, Result]) -> Table:
    table = new_table(f"Exact exploitability at gamma {paper.GAMMA}", "over seeds", *trained)
    finals = [result.curves["exploitability"][:, -1] for result in trained.values()]
    medians, ranges = zip(*(median_and_range(final, ".3f") for final in finals), strict=True)
    table.add_row("median", *medians)
    table.add_row("range", *ranges)
    return table
