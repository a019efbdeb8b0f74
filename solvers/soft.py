"""The entropy-regularised equilibrium of a game, by Newton's method on both players' logits.

In a game `G`, the payoffs over the temperature, each strategy is the softmax of its payoffs against
the other: `u = G softmax(v)` and `v = -G^T softmax(u)`. The Jacobian of this is never singular.
Games are `[m, n, ...]`, and `logits` are `[m + n, ...]`, the row player's first.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .compiling import stored

SHARPEST = 1e12  # of a game's range over the temperature; beyond, rounding decides the strategies
COOLING = 5  # of the temperature, each time that a game is nearly solved
STEP_LIMIT = 2000

# Given U, W, f and g, the du and dv with du - U dv = f and dv + W du = g.
Linear = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Step(NamedTuple):
    logits: Tensor
    size: Tensor  # of the whole Newton step, in the logits that matter; the error is its square


def by_lapack(up: Tensor, down: Tensor, f: Tensor, g: Tensor) -> Tensor:
    m, n = len(f), len(g)
    system = torch.eye(m + n, dtype=f.dtype, device=f.device).repeat(*f.shape[1:], 1, 1)
    system[..., :m, m:] = -up.movedim((0, 1), (-2, -1))
    system[..., m:, :m] = down.movedim((0, 1), (-2, -1))
    return torch.linalg.solve_ex(system, torch.cat([f, g]).movedim(0, -1)).result.movedim(-1, 0)


def by_elimination(up: Tensor, down: Tensor, f: Tensor, g: Tensor) -> Tensor:
    """In plain operations, which compile. It squares the condition, so it suits games up to 1e6.

    `I + U W` is a positive definite matrix with scaled rows and columns, so it needs no pivoting.
    """
    identity = torch.eye(len(f), dtype=f.dtype, device=f.device)
    identity = identity.view(len(f), len(f), *[1] * (f.ndim - 1))
    system, du = identity + (up[:, :, None] * down).sum(1), f + (up * g).sum(1)
    for k in range(len(f)):
        system, du = stored(system), stored(du)
        factor = (system[:, k] - identity[:, k]) / system[k, k]
        system, du = system - factor[:, None] * system[k], du - factor * du[k]
    return torch.cat([du, g - (down * du).sum(1)])


def strategies(logits: Tensor, m: int) -> tuple[Tensor, Tensor]:
    return logits[:m].softmax(0), logits[m:].softmax(0)


def _direction(game: Tensor, logits: Tensor, linear: Linear) -> Tensor:
    """The Newton step, with each player's part averaging 0 under its own strategy."""
    m = len(game)
    row, col = map(stored, strategies(logits, m))
    own, other = (game * col).sum(1), (game * row[:, None]).sum(0)
    centred = game - own[:, None] - other + (own * row).sum(0)
    f, g = own - logits[:m], -other - logits[m:]
    up, down = centred * col, (centred * row[:, None]).transpose(0, 1)
    return linear(*map(stored, (up, down, f - (f * row).sum(0), g - (g * col).sum(0))))


def newton_step(game: Tensor, span: Tensor, logits: Tensor, taken: Tensor, linear: Linear) -> Step:
    """One step, cut short so that no probability that matters changes more than a few times over.

    An action matters if it can move the other player's logits: if its probability times the game's
    `span` nears 1. Steps shrink with the number `taken`, so that they cannot cycle.
    """
    m = len(game)
    direction = stored(_direction(game, logits, linear))
    logits = torch.cat([logits[:m].log_softmax(0), logits[m:].log_softmax(0)])
    headroom = (-logits - span.log1p() - 1).clamp_min(0)  # before it matters
    reach = 1.5 / (1 + taken / 200)
    rising = direction / (reach + headroom)
    falling = -direction * (-headroom).exp() / reach
    share = 1 / torch.maximum(rising, falling).amax(0).clamp_min(1)
    size = direction.abs() * (direction.clamp_min(0) - headroom).clamp_max(0).exp()
    return Step(logits + share * direction, size.amax(0))


def value(payoff: Tensor, temperature: Tensor | float, logits: Tensor) -> Tensor:
    """The expected payoff, plus the temperature times the row's entropy less the column's."""
    log_row, log_col = logits[: len(payoff)].log_softmax(0), logits[len(payoff) :].log_softmax(0)
    row, col = log_row.exp(), log_col.exp()
    entropies = (col * log_col).sum(0) - (row * log_row).sum(0)
    return ((payoff * col).sum(1) * row).sum(0) + temperature * entropies


def regularised_gap(payoff: Tensor, temperature: Tensor, logits: Tensor) -> Tensor:
    """What the players could gain by deviating, entropy included: 0 exactly at the equilibrium."""
    row, col = strategies(logits, len(payoff))
    gains = (payoff * col).sum(1) / temperature, -(payoff * row[:, None]).sum(0) / temperature
    entropies = torch.special.entr(row).sum(0) + torch.special.entr(col).sum(0)
    return temperature * (gains[0].logsumexp(0) + gains[1].logsumexp(0) - entropies)


def solve_softly(game: Tensor) -> Tensor:
    """The logits of games `[m, n, games]` whose least payoff is 0, with implicit gradients."""
    with torch.no_grad():
        solved = _by_cooling(game)
    if not game.requires_grad:
        return solved
    # From the solution, two whole steps have its derivatives up to the third order.
    logits = solved
    for _ in range(2):
        step = _direction(game, logits, by_lapack)
        logits = logits + (step - step.detach())
    return logits


def _by_cooling(game: Tensor) -> Tensor:
    """Follows each equilibrium from a high temperature, where it is uniform, down to its own."""
    span = game.amax(1).amax(0)
    solved = logits = game.new_zeros(len(game) + game.shape[1], len(span))
    games, share = torch.arange(len(span), device=span.device), (COOLING / span).clamp_max(1)
    for taken in range(STEP_LIMIT):
        if not len(games):
            break
        count = span.new_tensor(taken)
        logits, size = newton_step(game * share, span * share, logits, count, by_lapack)
        going = (share < 1) | (size > 1e-8 + 1e-14 * span)
        share = torch.where(size < 1, share * COOLING, share).clamp_max(1)
        if not going.all():
            solved[:, games] = logits
            games, game, span, share, logits = (
                part[..., going] for part in (games, game, span, share, logits)
            )
    return solved
