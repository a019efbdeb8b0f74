"""Littman's backup: a state is worth the value of its matrix game."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory, SharedTable
from ..solvers import Solver, UnsolvedGameError, simplex, solve, vertices
from ..solvers.certificate import GAP_LIMIT, dominated, duality_gap, expected_payoff, rescale
from ..solvers.compiling import stored
from ..solvers.guessing import guessed
from ..solvers.lanes import gathered
from .parts import Backup, Changes, Sizes, View, evenly

MASKS = "legal", "other_legal"
STRATEGIES = "strategy", "other_strategy"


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
        if not self.compiles:
            memory["other_strategy"] = layout.table(rows, n, fill=1 / n)
        elif max(m, n) > vertices.LARGEST and min(m, n) > 1:
            games = sizes.changes, layout.envs
            shapes = simplex.Tableau._make([(m + 1, n + 1), (m,), (n,), ()])._asdict()
            memory |= {name: layout.register(*shape, *games) for name, shape in shapes.items()}
            memory["solving"] = layout.register(*games, dtype=torch.int64)
            memory |= {name: layout.register(dtype=torch.int64) for name in ("busy", "unsolved")}
        for name, strategy in zip(MASKS, STRATEGIES, strict=True):
            if (mask := getattr(layout.declared, name)) is not None:
                memory[name] = SharedTable(mask.double().contiguous())
                if strategy in memory:
                    memory[strategy].data[:] = evenly(mask.T).T
        return memory

    def value(self, view: View) -> Tensor:
        if _masked_alone(view):
            return torch.where(view.legal, view.q.amin(1), -torch.inf).amax(0)
        return view.read("value")

    def policy(self, view: View) -> Tensor:
        if _masked_alone(view):
            return super().policy(view)
        strategy = view.read("strategy")
        if view.observation.legal is None or "legal" in view.context.memory:
            return strategy
        # A stepped env's mask is unknown until its state is seen, and may differ the next time.
        strategy = strategy * view.legal
        total = strategy.sum(0)
        return torch.where(total > 0, strategy / total, evenly(view.legal))

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        context, rows = view.context, changes.cell[0]
        if "busy" in context.memory:
            _pivot(view, rows)
        elif not self.compiles:
            _solve_outside(view, rows, self.solver)
        else:
            q, legal = _over_legal(view, rows, context["q"][rows])
            _keep(context, rows, *vertices.maximin(q), legal)

    def check(self, context: Context) -> None:
        if "unsolved" in context.memory and context["unsolved"].data.any():
            runs = context["unsolved"].data.nonzero().flatten()
            raise UnsolvedGameError(
                f"the exact solver failed on a game in runs {runs[:10].tolist()}"
            )


def _masked_alone(view: View) -> bool:
    """One player's best action is found afresh, so its mask may change from visit to visit."""
    return view.observation.legal is not None and view.context.layout.other_actions == 1


def _over_legal(view: View, rows: Tensor, q: Tensor) -> tuple[Tensor, Tensor | None]:
    """The matrix games `q` of these rows, over their legal actions; and the learner's own mask."""
    context = view.context
    masks = [
        context[name][rows] > 0
        if name in context.memory
        else (seen if (seen := getattr(view.observation, name)) is None else seen[:, None])
        for name in MASKS
    ]
    if all(mask is None for mask in masks):
        return q, None
    legal, other_legal = (
        rows.new_ones(size, *rows.shape, dtype=torch.bool) if mask is None else mask
        for mask, size in zip(masks, q.shape, strict=False)
    )
    return dominated(q, legal, other_legal), masks[0]


def _keep(
    context: Context, rows: Tensor, value: Tensor, shares: list[Tensor], legal: Tensor | None
) -> None:
    context["value"][rows] = value
    if legal is not None:  # rounding and the LP layer leave crumbs on illegal actions
        shares = [*map(torch.mul, shares, legal)]
    for action, share in enumerate(shares):  # compiled, this is faster than stacking them
        context["strategy"][rows, torch.full_like(rows, action)] = share


def _solve_outside(view: View, rows: Tensor, solver: Solver) -> None:
    """Outside torch, and only the games whose equilibrium cannot be guessed."""
    context = view.context
    q, legal = _over_legal(view, rows, context["q"][rows])
    unit, low, span = rescale(q.flatten(2))
    row, col, wrong = guessed(unit, *(context[name][rows].flatten(1) for name in STRATEGIES))
    wrong &= span.isfinite()  # a run that diverged is marked by the engine
    if wrong.any():
        found = solve(unit[..., wrong].movedim(-1, 0), solver)
        row[:, wrong], col[:, wrong] = found.row.T, found.col.T
    value = (low + span * expected_payoff(unit, row, col)).view_as(rows)
    _keep(context, rows, *vertices.prefer_pure(q, value, row.unflatten(1, rows.shape)), legal)
    context["other_strategy"][rows] = col.unflatten(1, rows.shape)


def _pivot(view: View, rows: Tensor) -> None:
    """A few pivots. A run whose game needs more stays busy, and goes on in the next call.

    So a step never loops or waits for the host, and a hard game delays only its own run.
    """
    context = view.context
    context["solving"].set(rows)  # a busy run is still on the rows of its last move
    rows, fresh = context["solving"].get(), stored(context["solving"].live.double()) > 0
    context = context.working()
    table = context["q"].data
    first_rows = torch.arange(table.shape[0], device=rows.device) * table.shape[1]
    q, legal = _over_legal(view, rows, gathered(table.flatten(0, 1), first_rows + rows))
    unit, low, span = map(stored, rescale(q))

    registers = [context[name].masked(None) for name in simplex.Tableau._fields]
    tableau = simplex.Tableau._make(register.get() for register in registers)
    tableau = simplex.advance(tableau, unit, fresh)
    for register, part in zip(registers, tableau, strict=True):
        register.set(part)

    row, col = map(stored, simplex.strategies(tableau))
    busy = simplex.unfinished(tableau)
    failed = torch.where(duality_gap(unit, row, col) <= GAP_LIMIT, 0, 1 - busy)
    context["busy"].set(busy.sum((0, 1)).long())
    context["unsolved"].add(failed.sum((0, 1)).long())
    value = low + span * expected_payoff(unit, row, col)
    _keep(context, rows, *vertices.prefer_pure(q, value, row), legal)
