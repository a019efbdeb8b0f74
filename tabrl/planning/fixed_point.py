"""The one iteration behind every exact answer: Bellman sweeps, sped up by Newton's method."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ..errors import ConvergenceError
from ..games import MarkovGame
from .elimination import Elimination, elimination
from .flow import FACTORED_STATES, accumulated

# Given action values [N, S, A, B], the states' values [N, S] and how often each pair is played.
Choice = Callable[[Tensor], tuple[Tensor, Tensor]]

SLIGHT = 1e-6  # a discount that stands well clear of the LP solvers' tolerance
NEWTON_STEPS = 20
FIRST_SWEEPS = 8  # before Newton, which does badly far from the answer
MANY_CHAINS = 16  # enough to repay planning their elimination


class Dynamics:
    """Where play goes on to, with the discount folded into the probabilities."""

    def __init__(self, game: MarkovGame, gamma: float) -> None:
        self.game, self.gamma = game, gamma
        self.next_state = game.next_state.contiguous()
        goes_on = ~game.done & game.legal[..., None]
        self.weight = (gamma * game.probability * goes_on).detach().contiguous()
        self.slack = 1 - float(self.weight.sum(-1).max())  # the least that a step takes off
        self.may_go_on = self.slack < SLIGHT / 10

    def discounted(self, share: float) -> "Dynamics":
        return Dynamics(self.game, self.gamma * (1 - share))

    def expect(self, value: Tensor) -> Tensor:
        """The discounted next value: `[N, S]` to `[N, S, A, B]`."""
        expected = embedding_bag(
            self.next_state.flatten(0, 2),
            value.T.contiguous(),
            per_sample_weights=self.weight.flatten(0, 2),
            mode="sum",
        )
        return expected.T.unflatten(1, self.weight.shape[:3])

    def accumulate(self, play: Tensor, income: Tensor) -> Tensor:
        """The discounted sum of `income` `[N, S]` when pairs are played with chances `play`."""
        flow = (play[..., None] * self.weight).flatten(2)
        if len(play) >= MANY_CHAINS and self._elimination:
            return self._elimination.accumulated(flow, income)
        return accumulated(flow, self.next_state.flatten(1), income)

    @cached_property
    def _elimination(self) -> Elimination | None:
        if (states := len(self.weight)) > FACTORED_STATES:
            return None
        itself = torch.arange(states, device=self.weight.device)[:, None, None, None]
        return elimination(torch.where(self.weight > 0, self.next_state, itself).flatten(1))


class _Sweep(NamedTuple):
    value: Tensor
    change: Tensor
    play: Tensor
    residual: float


def fixed_point(dynamics: Dynamics, reward: Tensor, choose: Choice, linear: bool) -> Tensor:
    """The `[N, S]` values with `value = choose(reward + expect(value))`, for N reward tables.

    If nothing discounts or ends play there can be many, and this is the limit as gamma nears 1.
    Sweeps from zero would find the limit of ever longer games, in which a player can stall until
    a last gamble that has no consequences. `linear` says that nobody has a choice to make.
    """
    shares = (2 * SLIGHT, SLIGHT) * dynamics.may_go_on
    return approach(dynamics, reward, choose, shares, 0 if linear else FIRST_SWEEPS)[-1]


@torch.no_grad()
def approach(
    dynamics: Dynamics,
    reward: Tensor,
    choose: Choice,
    shares: Sequence[float],
    first_sweeps: int = FIRST_SWEEPS,
) -> list[Tensor]:
    """The fixed points under each extra discount, and last under none.

    Each starts on the line through the two before it.
    """
    shares, values = [*shares, 0.0], [reward.new_zeros(reward.shape[:2])]
    for place, share in enumerate(shares):
        guess = values[-1]
        if place >= 2:
            far, near = shares[place - 2 : place]
            guess = guess.lerp(values[-2], (share - near) / (far - near))
        own = dynamics.discounted(share) if share else dynamics
        values.append(_iterated(own, reward, choose, guess, 0 if place else first_sweeps))
    return values[1:]


def _iterated(
    dynamics: Dynamics, reward: Tensor, choose: Choice, value: Tensor, newton_at: int
) -> Tensor:
    scale = float(reward[0].abs().max())
    if dynamics.may_go_on:
        wanted, tolerated = 1e-14 * scale, 1e-8 * scale
    else:  # the error is at most residual / slack
        wanted = 1e-10 * min(1, scale) * dynamics.slack
        tolerated = scale * min(1e-8, 1e-3 * dynamics.slack)

    def sweep(value: Tensor) -> _Sweep:
        new, play = choose(dynamics.expect(value) + reward)
        change = new - value
        return _Sweep(new, change, play, float(change.abs().max()))

    def within(now: _Sweep, limit: float, rounding: float = 1e-15) -> bool:
        return now.residual <= max(limit, rounding * float(now.value.abs().max()))

    def newton(best: _Sweep) -> _Sweep:
        """It can cycle in games, so only its best point is kept."""
        now, misses = best, 0
        for _ in range(NEWTON_STEPS):
            now = sweep(now.value - now.change + dynamics.accumulate(now.play, now.change))
            best, misses = (now, 0) if now.residual < best.residual else (best, misses + 1)
            if within(best, wanted if misses < 4 else tolerated):
                break
        return best

    # Without a real discount, the residual can stand still while values cross the whole game.
    slow = dynamics.slack <= 1e-4
    patience = 2 * value.shape[1] + 50 if slow else 50
    now, lowest, lowest_at, sweeps = sweep(value), torch.inf, 0, 0
    while not within(now, wanted):
        if sweeps >= newton_at and not dynamics.may_go_on:  # and then ever more rarely
            now, newton_at = newton(now), 2 * sweeps + NEWTON_STEPS
        else:
            now = sweep(now.value)
        sweeps += 1
        close = within(now, tolerated, rounding=1e-13)
        if now.residual < lowest * (0.9 if close else (1 - 10 * SLIGHT) ** patience):
            lowest, lowest_at = now.residual, sweeps
        elif close and sweeps - lowest_at > NEWTON_STEPS:
            break  # on the noise of an LP solver
        elif not close and sweeps - lowest_at > patience:
            raise ConvergenceError(
                f"values still change by {now.residual:.3g} a step, because play can go on for "
                "ever; use a smaller gamma"
            )
    return now.value
