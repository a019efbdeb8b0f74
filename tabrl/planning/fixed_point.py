"""The one iteration behind every exact answer: Bellman sweeps, sped up by Newton's method."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ..errors import ConvergenceError
from ..games import MarkovGame

# Given action values [N, S, A, B], the states' values [N, S] and how often each pair is played.
Choice = Callable[[Tensor], tuple[Tensor, Tensor]]

SLIGHT = 1e-6  # a discount that stands well clear of the LP solvers' tolerance
NEWTON_STEPS = 20
NEWTON_STATES = 1000  # past this, a states x states matrix is never built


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
        states, _, _, outcomes = self.weight.shape
        flow = play.flatten(1).T[:, None] * self.weight.view(-1, outcomes, 1)
        each = torch.arange(states, device=flow.device)
        cells = each.view(-1, 1, 1, 1) * states + self.next_state
        system = flow.new_zeros(states * states, len(play)).index_fill_(0, each * (states + 1), 1)
        system.index_add_(0, cells.flatten(), flow.flatten(0, 1), alpha=-1)
        return torch.linalg.solve_ex(system.T.unflatten(1, (states, states)), income).result


class _Sweep(NamedTuple):
    value: Tensor
    change: Tensor
    play: Tensor
    residual: float


@torch.no_grad()
def fixed_point(dynamics: Dynamics, reward: Tensor, choose: Choice) -> Tensor:
    """The `[N, S]` values with `value = choose(reward + expect(value))`, for N reward tables.

    If nothing discounts or ends play there can be many, and this is the limit as gamma nears 1.
    """
    value = reward.new_zeros(reward.shape[:2])
    scale = float(reward[0].abs().max())
    if dynamics.may_go_on:
        # Sweeps from zero would find the limit of ever longer games, in which a player can stall
        # until a last gamble that has no consequences.
        near, far = (fixed_point(dynamics.discounted(k * SLIGHT), reward, choose) for k in (1, 2))
        value = 2 * near - far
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
        now = best
        for _ in range(NEWTON_STEPS):
            now = sweep(now.value - now.change + dynamics.accumulate(now.play, now.change))
            best = now if now.residual < best.residual else best
            if within(best, wanted):
                break
        return best

    states = value.shape[1]
    use_newton = states <= NEWTON_STATES and not dynamics.may_go_on
    # Newton's turn comes once the sweeps have cost as much as it would, then ever more rarely.
    newton_at = states**3 // (50 * dynamics.weight.numel())
    # Without a real discount, the residual can stand still while values cross the whole game.
    patience = 50 if dynamics.slack > 1e-4 else 2 * states + 50
    now, lowest, lowest_at, sweeps = sweep(value), torch.inf, 0, 0
    while not within(now, wanted):
        stalled = sweeps - lowest_at > patience
        if use_newton and (sweeps >= newton_at or stalled):
            now, newton_at = newton(now), 2 * sweeps + NEWTON_STEPS
        else:
            now = sweep(now.value)
        sweeps += 1
        if now.residual < lowest * (1 - 10 * SLIGHT) ** patience:
            lowest, lowest_at = now.residual, sweeps
        elif stalled and within(now, tolerated, rounding=1e-13):
            break  # on the noise of an LP solver
        elif stalled:
            raise ConvergenceError(
                f"values still change by {now.residual:.3g} a step, because play can go on for "
                "ever; use a smaller gamma"
            )
    return now.value
