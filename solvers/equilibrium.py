"""`solve`: checked input, a choice of solver, and a certified answer."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from . import soft
from .certificate import GAP_LIMIT, UnsolvedGameError, duality_gap, expected_payoff, rescale
from .lp_layer import solve_by_layer
from .simplex import solve_by_pivoting

Solver = Literal["auto", "exact", "cvxpylayers"]  # of the LP
SOLVERS = (*get_args(Solver), "soft")

TEMPERATURE = 0.1

# Payoff entries solved together: few enough to stay in a CPU's cache, and to bound memory.
CHUNK_ENTRIES = {"cpu": 2**17, "cuda": 2**25}


class Equilibrium(NamedTuple):
    value: Tensor  # [...]
    row: Tensor  # [..., m], the maximiser's strategy
    col: Tensor  # [..., n], the minimiser's
    gap: Tensor  # [...], the duality gap, in the units of the payoffs


def solve(
    payoff: Tensor | ArrayLike,
    solver: Solver | Literal["soft"] = "auto",
    temperature: Tensor | ArrayLike | None = None,
) -> Equilibrium:
    """Solve zero-sum games `[..., m, n]` in which the row player maximises.

    The value is differentiable with any solver, and the strategies with "soft" and "cvxpylayers",
    which "auto" picks when `payoff` requires gradients. "soft" pays each player `temperature` (by
    default 0.1, or one for each game) times its entropy. The work is done in float64; results have
    the payoff's floating type. A game that fails its certificate raises `UnsolvedGameError`.
    """
    if solver not in SOLVERS:
        raise ValueError(f"unknown solver {solver!r}; choose from {', '.join(SOLVERS)}")
    if temperature is not None and solver != "soft":
        raise ValueError(f"a temperature is for solver 'soft', not {solver!r}")
    payoff = _checked(payoff)
    *batch, m, n = payoff.shape
    if solver == "auto":
        solver = "cvxpylayers" if payoff.requires_grad and torch.is_grad_enabled() else "exact"

    games = payoff.double().reshape(-1, m, n)
    size = max(1, CHUNK_ENTRIES.get(games.device.type, CHUNK_ENTRIES["cpu"]) // (m * n))
    if solver == "soft":
        size = max(1, 4 * size * m * n // (m + n) ** 2)  # the size of Newton's systems
        temperatures = _temperatures(temperature, payoff).split(size)
        chunks = [*map(_solve_soft_chunk, games.split(size), temperatures)]
    else:
        chunks = [_solve_chunk(chunk, solver) for chunk in games.split(size)]
    value, row, col, gap, unit_gap = map(torch.cat, zip(*chunks, strict=True))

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
        payoff = torch.from_numpy(np.array(payoff))
    if payoff.is_complex():
        raise ValueError("payoffs must be real numbers")
    if payoff.ndim < 2 or 0 in payoff.shape[-2:]:
        raise ValueError(
            f"a payoff must be [..., m, n] with at least one action for each player, "
            f"not {list(payoff.shape)}"
        )
    if not payoff.isfinite().all():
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


def _rescale_halves(games: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Halved, so that the span of the largest floats does not overflow."""
    return rescale(games.movedim(0, -1).contiguous() / 2)


def _solve_soft_chunk(games: Tensor, temperature: Tensor) -> tuple[Tensor, ...]:
    unit, low, span = _rescale_halves(games)
    heat = (temperature / 2 / span).clamp_min(1 / soft.SHARPEST)
    logits = soft.solve_softly(unit / heat)
    row, col = soft.strategies(logits, len(unit))
    value = 2 * (low + span * soft.value(unit, heat, logits))
    with torch.no_grad():
        gap = duality_gap(unit, row, col).clamp_min(0)
        error = soft.regularised_gap(unit, heat, logits) / (1 + heat)
    return value, row.T, col.T, gap * span * 2, error


def _solve_chunk(games: Tensor, solver: Solver) -> tuple[Tensor, ...]:
    unit, low, span = _rescale_halves(games)
    by_layer = solver == "cvxpylayers" and len(games) > 0  # the layer fails on an empty batch
    row, col = solve_by_layer(unit) if by_layer else solve_by_pivoting(unit)
    # Holding the strategies fixed gives the value its gradient, row col^T. The layer's own can have
    # negative entries on degenerate games.
    fixed = row.detach(), col.detach()
    value = 2 * (low + span * expected_payoff(unit, *fixed))
    gap = duality_gap(unit.detach(), *fixed).clamp_min(0)
    return value, row.T, col.T, gap * span * 2, gap
