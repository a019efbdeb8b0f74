"""Littman's backup: a state is worth the value of its matrix game."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory
from ..solvers import Solver, UnsolvedGameError, simplex, solve, vertices
from ..solvers.certificate import GAP_LIMIT, duality_gap, expected_payoff, rescale
from ..solvers.compiling import stored
from .parts import Backup, Changes, Sizes, View

PIVOTS_PER_CALL = 2


@dataclass
class Minimax(Backup):
    """Each state's value and strategy are kept, and solved again when its Q changes."""

    solver: Solver = "auto"
    joint = True

    @property
    def compiles(self) -> bool:
        return self.solver != "cvxpylayers"

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout, (rows, m, n) = sizes.layout, sizes.q
        memory: dict[str, Memory] = {
            "value": layout.table(rows, fill=sizes.q_init),
            "strategy": layout.table(rows, m, fill=1 / m),
        }
        if self.compiles and max(m, n) > vertices.LARGEST and min(m, n) > 1:
            games = sizes.changes, layout.envs
            shapes = simplex.Tableau._make([(m + 1, n + 1), (m,), (n,), ()])._asdict()
            memory |= {name: layout.register(*shape, *games) for name, shape in shapes.items()}
            memory["solving"] = layout.register(*games, dtype=torch.int64)
            memory |= {name: layout.register(dtype=torch.int64) for name in ("busy", "unsolved")}
        return memory

    def value(self, view: View) -> Tensor:
        if view.observation.legal is not None:  # an env with one player and changing masks
            return torch.where(view.legal, view.q.amin(1), -torch.inf).amax(0)
        return view.read("value")

    def policy(self, view: View) -> Tensor:
        return view.read("strategy") if view.observation.legal is None else super().policy(view)

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        context, rows = view.context, changes.cell[0]
        values, strategies = context["value"], context["strategy"]
        pivoting = "busy" in context.memory
        if pivoting:  # a busy run writes too: it is still on the rows of its last move
            context["solving"].set(rows)
            rows = context["solving"].get()
            values, strategies = values.masked(None), strategies.masked(None)
        q = context["q"][rows]
        if self.compiles and not pivoting:
            values[rows], shares = vertices.maximin(q)
            for action, share in enumerate(shares):  # faster than stacking so few
                strategies[rows, torch.full_like(rows, action)] = share
        else:
            q = stored(q)
            mixture = _pivot(context, q) if pivoting else _solve_outside(q, self.solver)
            values[rows], shares = vertices.prefer_pure(q, *mixture)
            strategies[rows] = torch.stack(shares)

    def check(self, context: Context) -> None:
        if "unsolved" in context.memory and context["unsolved"].data.any():
            runs = context["unsolved"].data.nonzero().flatten()
            raise UnsolvedGameError(
                f"the exact solver failed on a game in runs {runs[:10].tolist()}"
            )


def _solve_outside(q: Tensor, solver: Solver) -> tuple[Tensor, Tensor]:
    value, row, _, _ = solve(q.movedim((0, 1), (-2, -1)), solver)
    return value, row.movedim(-1, 0)


def _pivot(context: Context, q: Tensor) -> tuple[Tensor, Tensor]:
    """A few pivots. A run whose game needs more stays busy, and goes on in the next call.

    So a step never loops or waits for the host, and a hard game delays only its own run.
    """
    unit, low, span = rescale(q)
    registers = [context[name] for name in simplex.Tableau._fields]
    fresh = registers[0].live
    tableau = simplex.Tableau._make(
        torch.where(fresh, new, register.get())
        for new, register in zip(simplex.start(unit), registers, strict=True)
    )
    for _ in range(PIVOTS_PER_CALL):
        tableau = simplex.pivot(simplex.Tableau._make(map(stored, tableau)))
    for register, part in zip(registers, tableau, strict=True):
        register.masked(None).set(part)

    row, col = simplex.strategies(tableau)
    busy = simplex.unfinished(tableau)
    failed = ~busy & ~(duality_gap(unit, row, col) <= GAP_LIMIT)
    context["busy"].masked(None).set(busy.sum((0, 1)))
    context["unsolved"].masked(None).add(failed.sum((0, 1)))
    return low + span * expected_payoff(unit, row, col), row
