"""`solve`: checked input, a choice of solver, and a certified answer."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from . import soft, vertices
from .certificate import (
    GAP_LIMIT,
    MOST_COMPILED,
    Answer,
    UnsolvedGameError,
    duality_gap,
    judged,
    rescale_halves,
)
from .highs import solve_by_highs
from .lanes import Route, lanes_for
from .lp_layer import solve_by_layer
from .simplex import solve_by_pivoting

Solver = Literal["auto", "exact", "cvxpylayers"]  # of the LP
SOLVERS = (*get_args(Solver), "soft")

TEMPERATURE = 0.1

# Payoff entries solved together: few enough to stay in a CPU's cache, and to bound memory.
CHUNK_ENTRIES = {"cpu": 2**17, "cuda": 2**25}

# The counts of games, and of the actions that both players have, at which the exact method changes.
FEW, MANY, LARGE = 32, 10_000, 32


class Equilibrium(NamedTuple):
    value: Tensor  # [...]
    row: Tensor  # [..., m], the maximiser's strategy
    col: Tensor  # [..., n], the minimiser's
    gap: Tensor  # [...], the duality gap, in the units of the payoffs


def solve(
    payoff: Tensor | ArrayLike,
    solver: Solver | Literal["soft"] = "auto",
    temperature: Tensor | ArrayLike | None = None,
    route: Route = "auto",
) -> Equilibrium:
    """Solve zero-sum games `[..., m, n]` in which the row player maximises.

    The value is differentiable with any solver, and the strategies with "soft" and "cvxpylayers",
    which "auto" picks when `payoff` requires gradients. "soft" pays each player `temperature` (by
    default 0.1, or one for each game) times its entropy. The work is done in float64; results have
    the payoff's floating type. A game that fails its certificate raises `UnsolvedGameError`.

    `route` says whether "exact" pivots in compiled code, which changes no bit of the answer.
    """
    if solver not in SOLVERS:
        raise ValueError(f"unknown solver {solver!r}; choose from {', '.join(SOLVERS)}")
    if temperature is not None and solver != "soft":
        raise ValueError(f"a temperature is for solver 'soft', not {solver!r}")
    if route not in get_args(Route):
        raise ValueError(f"unknown route {route!r}; choose from {', '.join(get_args(Route))}")
    payoff = _checked(payoff)
    *batch, m, n = payoff.shape
    if solver == "auto":
        solver = "cvxpylayers" if payoff.requires_grad and torch.is_grad_enabled() else "exact"

    games = payoff.reshape(-1, m, n)
    if route == "compiled" and not (solver == "exact" and _compiles(games)):
        raise ValueError(
            f"route 'compiled' is for the exact solver on a CPU, with no gradients and at most "
            f"{MOST_COMPILED} actions a player"
        )
    if solver == "soft":
        size = max(1, 4 * _chunk_size(games) * m * n // (m + n) ** 2)  # by Newton's systems
        temperatures = _temperatures(temperature, payoff).split(size)
        answer = _joined(map(_solve_soft_chunk, games.split(size), temperatures))
    elif solver == "cvxpylayers" and len(games):  # the layer fails on an empty batch
        answer = _in_chunks(games, solve_by_layer)
    else:
        answer = _solve_exactly(games, route)
    value, row, col, gap, unit_gap = answer

    failed = ~(unit_gap <= GAP_LIMIT).reshape(batch)
    if failed.any():
        raise UnsolvedGameError(
            f"the {solver} solver did not solve {int(failed.sum())} of {len(games)} games; the "
            f"first, at {failed.nonzero()[0].tolist()}, has a relative duality gap of "
            f"{float(unit_gap.reshape(batch)[failed][0]):.1e}"
        )
    return Equilibrium(
        *(
            part.reshape((*batch, *part.shape[1:])).to(payoff.dtype)
            for part in (value, row, col, gap)
        )
    )


def _checked(payoff: Tensor | ArrayLike) -> Tensor:
    if not isinstance(payoff, Tensor):
        payoff = torch.from_numpy(np.require(payoff, requirements=("C", "W", "E")))
    if payoff.is_complex():
        raise ValueError("payoffs must be real numbers")
    if payoff.ndim < 2 or 0 in payoff.shape[-2:]:
        raise ValueError(
            f"a payoff must be [..., m, n] with at least one action for each player, "
            f"not {list(payoff.shape)}"
        )
    if not payoff.sum().isfinite() and not payoff.isfinite().all():  # the sum is quicker
        first = (~payoff.isfinite()).nonzero()[0].tolist()
        raise ValueError(f"payoffs must be finite, but entry {first} is {payoff[*first].item()}")
    return payoff if payoff.is_floating_point() else payoff.double()


def _temperatures(given: Any, payoff: Tensor) -> Tensor:
    given = TEMPERATURE if given is None else given
    temperature = torch.as_tensor(given, dtype=torch.float64, device=payoff.device)
    if not (usable := temperature.isfinite() & (temperature > 0)).all():
        wrong = temperature[~usable][0].item()
        raise ValueError(f"a temperature must be finite and above 0, not {wrong}")
    try:
        return temperature.expand(payoff.shape[:-2]).flatten()
    except RuntimeError:
        raise ValueError(
            f"temperatures {list(temperature.shape)} do not fit games {list(payoff.shape[:-2])}"
        ) from None


def _compiles(games: Tensor) -> bool:
    differentiated = games.requires_grad or unpack_dual(games).tangent is not None
    return games.is_cpu and not differentiated and max(games.shape[1:]) <= MOST_COMPILED


def _solve_exactly(games: Tensor, route: Route) -> Answer:
    count, m, n = games.shape
    if games.is_cpu and min(m, n) > (vertices.LARGEST if count <= FEW else LARGE):
        return _in_chunks(games, solve_by_highs)
    pivots = count < MANY or max(m, n) > vertices.LARGEST or min(m, n) == 1
    if route != "eager" and _compiles(games):
        lanes = lanes_for(m, n, pivots)
        if lanes.ready(count, route):
            return lanes.solve(games)
    return _in_chunks(games, solve_by_pivoting if pivots else vertices.strategies)


def _chunk_size(games: Tensor) -> int:
    entries = CHUNK_ENTRIES.get(games.device.type, CHUNK_ENTRIES["cpu"])
    return max(1, entries // games.shape[1:].numel())


def _joined(chunks: Iterable[Answer]) -> Answer:
    return Answer._make(map(torch.cat, zip(*chunks, strict=True)))


def _rescaled(games: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return rescale_halves(games.double().movedim(0, -1).contiguous())


def _in_chunks(games: Tensor, method: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Answer:
    chunks = map(_rescaled, games.split(_chunk_size(games)))
    return _joined(judged(unit, low, span, *method(unit)) for unit, low, span in chunks)


def _solve_soft_chunk(games: Tensor, temperature: Tensor) -> Answer:
    unit, low, span = _rescaled(games)
    heat = (temperature / 2 / span).clamp_min(1 / soft.SHARPEST)
    logits = soft.solve_softly(unit / heat)
    row, col = soft.strategies(logits, len(unit))
    value = 2 * (low + span * soft.value(unit, heat, logits))
    with torch.no_grad():
        gap = duality_gap(unit, row, col).clamp_min(0)
        error = soft.regularised_gap(unit, heat, logits) / (1 + heat)
    return Answer(value, row.T, col.T, gap * span * 2, error)
