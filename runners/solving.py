"""`tabrl solve`: the equilibrium of a payoff matrix in a file, or the plan of a finite env."""

from pathlib import Path
from typing import Any, NamedTuple

from rich.table import Table

from ..checks import checked
from ..envs import FILES, make_env
from ..errors import InputError
from ..planning import plan
from ..solvers import Solver, solve
from .cells import Decimal
from .matrix_file import Labels, read_matrix
from .tables import MAX_ROWS, new_table

MATRIX_SUFFIXES = ".csv", ".tsv", ".txt", ".dat", ".npy"


class Solution(NamedTuple):
    data: dict[str, Any]
    table: Table


def solution(source: str, solver: Any = "auto", **options: Any) -> Solution:
    path, solver = Path(source).expanduser(), checked("solver", solver, Solver)
    suffix = path.suffix.lower()
    is_matrix = suffix in MATRIX_SUFFIXES or (path.is_file() and suffix not in FILES)
    own = (
        {"labels", "decimal"} if is_matrix else {"gamma", *(k for k in options if k[:4] == "env.")}
    )
    for name in options.keys() - own:
        raise InputError(f"--{name} is of no use to {'a matrix' if is_matrix else 'an env'}")
    if is_matrix:
        return _of_a_matrix(path, solver, **options)
    gamma = options.pop("gamma", 0.9)
    game = make_env(source, **{name.removeprefix("env."): x for name, x in options.items()})
    return _of_a_game(game, gamma, solver)


def _of_a_matrix(path: Path, solver: Solver, labels: Any = None, decimal: Any = None) -> Solution:
    labels, decimal = (
        checked("labels", labels, Labels | None),
        checked("decimal", decimal, Decimal | None),
    )
    payoff, rows, columns = read_matrix(path, labels, decimal)
    value, row, col, gap = (part.tolist() for part in solve(payoff, solver))
    data = {"value": value, "row": row, "col": col, "gap": gap}
    data |= {name: own for name, own in (("row_labels", rows), ("col_labels", columns)) if own}
    title = f"The value of this {len(row)} x {len(col)} game is {value:.10g}"
    table = new_table(title, "player", "action", "probability", caption="Other actions have 0.")
    for player, shares, names in (("row (maximises)", row, rows), ("column", col, columns)):
        played = [action for action, share in enumerate(shares) if share > 1e-9]
        for action in played:
            name = names[action] if names else str(action)
            table.add_row(player if action == played[0] else "", name, f"{shares[action]:.6f}")
    return Solution(data, table)


def _of_a_game(game: Any, gamma: Any, solver: Solver) -> Solution:
    best = plan(game, gamma, solver)
    value = float(best.value @ game.start)
    data: dict[str, Any] = {
        "value": value,
        "row": best.row.tolist(),
        "col": best.col.tolist(),
        "state_values": best.value.tolist(),
        "states": [*map(str, game.states)],
        "row_labels": [*map(str, game.actions[0])],
        "col_labels": [*map(str, game.actions[1])],
    }
    sides = [side for side in ("row", "col") if len(data[f"{side}_labels"]) > 1]
    more = len(game.states) - MAX_ROWS
    table = new_table(
        f"The value at the start is {value:.10g}, for gamma {gamma}",
        *("state", "value", *sides),
        caption=f"and {more:,} more states; --json has them all" if more > 0 else None,
    )
    for state in game.start.argsort(descending=True, stable=True)[:MAX_ROWS].tolist():
        mixtures = [_mixture(data[f"{side}_labels"], data[side][state]) for side in sides]
        label = data["states"][state].strip()
        table.add_row(label, f"{data['state_values'][state]:.6g}", *mixtures)
    return Solution(data, table)


def _mixture(names: list[str], shares: list[float]) -> str:
    played = [(name, share) for name, share in zip(names, shares, strict=True) if share > 1e-9]
    return played[0][0] if len(played) == 1 else ", ".join(f"{n} {p:.3f}" for n, p in played)
