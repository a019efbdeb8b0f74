"""The paper's table, with our results beside its own."""

from rich.table import Table
from torch import Tensor

from ...result import Result
from ...tables import new_table, plus_minus
from ..measures import median_and_range
from . import paper

Won = dict[str, Tensor]  # by rival, each seed's percentage


def tables(trained: dict[str, Result], won: dict[str, Won]) -> list[Table]:
    """Both arguments are by column."""
    return [_matches(won), _exploitability(trained)]


def _matches(won: dict[str, Won]) -> Table:
    table = new_table(
        f"% of decided games won: mean ± 95% interval over {len(won['MR']['random'])} seeds",
        "against",
        *paper.COLUMNS,
        caption=f"Exact, with a draw at probability {paper.DRAW} a step. The last column is ours: "
        "safe-minimax-q with its defaults, trained against random.",
    )
    for rival in won["MR"]:
        table.add_row(rival, *(plus_minus(won[name][rival], ".1f") for name in paper.COLUMNS))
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
