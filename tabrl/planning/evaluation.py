"""Judging policies exactly. Each function takes any batch of them."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..arrays import as_float64, checked_distributions
from ..checks import Probability, Seat, checked
from ..envs import finite_game
from ..errors import InputError
from ..games import MarkovGame
from .fixed_point import Dynamics, fixed_point
from .flow import DENSE_STATES
from .implicit import with_gradients
from .planner import expected_reward, plan

CHUNK_ENTRIES = 2**18  # bounds the memory of a large batch


class BestResponse(NamedTuple):
    value: Tensor  # [..., S], what the given policy earns against the response
    policy: Tensor  # [..., S, B], the response


class Rates(NamedTuple):
    """Shares of episodes, by the sign of the row player's last reward. Each is `[...]`."""

    win: Tensor
    loss: Tensor
    draw: Tensor
    unfinished: Tensor  # the chance that play never ends


def checked_policy(game: MarkovGame, policy: Any, name: str = "policy") -> Tensor:
    """Policies `[..., S, A]` of the row player, in float64 on the game's device."""
    policy = as_float64(policy).to(game.start.device)
    if policy.shape[-2:] != game.shape[:2] or policy.numel() == 0:
        states, actions, _ = game.shape
        raise InputError(f"{name} must be [..., {states}, {actions}], not {list(policy.shape)}")
    policy = checked_distributions(name, policy)
    if game.legal_row is not None and (stray := (policy > 0) & ~game.legal_row).any():
        state, action = stray.nonzero()[0, -2:].tolist()
        raise InputError(
            f"{name} plays {game.actions[0][action]} in state {game.states[state]}, where that is "
            "illegal; game.random_policy() is uniform over the legal actions"
        )
    return policy


def _weighted(row: Tensor, q: Tensor) -> Tensor:
    """`(row * q).sum(2)`, which is slow because it puts the batch outermost again."""
    return reduce(torch.add, (row * q).unbind(2))


def _in_chunks(game: MarkovGame, function: Callable[..., Tensor], *policies: Tensor) -> Tensor:
    """Apply a function of `[N, S, actions]` policies to batches of any shape and size."""
    batch, states = policies[0].shape[:-2], game.shape[0]
    entries = max(game.probability.numel(), states**2 if states <= DENSE_STATES else 0)
    size = max(1, CHUNK_ENTRIES // entries)
    chunks = [policy.reshape(-1, *policy.shape[-2:]).split(size) for policy in policies]
    results = torch.cat([function(*chunk) for chunk in zip(*chunks, strict=True)])
    return results.reshape((*batch, *results.shape[1:]))


def best_response(
    game: MarkovGame | str, policy: Any, gamma: float = 0.9, seat: Seat = "row"
) -> BestResponse:
    """The other seat's best reply to `policy`. Equally good actions share the probability."""
    game = finite_game(game).seen_from(seat)
    gamma, policy = checked("gamma", gamma, Probability), checked_policy(game, policy)
    value, reply = _best_response(game, policy, gamma)
    return BestResponse(with_gradients(game, gamma, value, policy, reply), reply)


@torch.no_grad()
def _best_response(game: MarkovGame, policy: Tensor, gamma: float) -> BestResponse:
    dynamics, reward = Dynamics(game, gamma), expected_reward(game)

    def legal_only(replies: Tensor) -> Tensor:
        if game.legal_col is None:
            return replies
        return torch.where(game.legal_col, replies, torch.inf)

    def reply_values(row: Tensor) -> Tensor:
        # With the batch innermost in memory, sums over a few actions work on long vectors.
        row = row.movedim(0, -1).contiguous().movedim(-1, 0)[..., None]

        def worst_reply(q: Tensor) -> tuple[Tensor, Tensor]:
            replies = legal_only(_weighted(row, q))
            value = reduce(torch.minimum, replies.split(1, -1))
            worst = (replies == value).to(q.dtype)
            return value[..., 0], row * (worst / sum(worst.split(1, -1)))[:, :, None]

        rewards = reward.expand(len(row), -1, -1, -1)
        value = fixed_point(dynamics, rewards, worst_reply, linear=game.shape[2] == 1)
        return legal_only(_weighted(row, dynamics.expect(value) + reward))

    replies = _in_chunks(game, reply_values, policy)
    value = replies.amin(-1)
    best = (replies <= value[..., None] + 1e-12 * reward.abs().max()).double()
    return BestResponse(value, best / best.sum(-1, keepdim=True))


def shortfall(game: MarkovGame, optimal: Tensor, policy: Any, gamma: float) -> Tensor:
    """The row player's exploitability, given the game's `optimal` values."""
    return ((optimal - best_response(game, policy, gamma).value) @ game.start).clamp_min(0)


def exploitability(
    game: MarkovGame | str, policy: Any, gamma: float = 0.9, seat: Seat = "row"
) -> Tensor:
    """The game's value less what `policy` earns against its best response, from the start."""
    game = finite_game(game).seen_from(seat)
    policy = checked_policy(game, policy)
    return shortfall(game, plan(game, gamma).value, policy, gamma)


@torch.no_grad()
def outcome_rates(game: MarkovGame | str, row: Any, col: Any) -> Rates:
    """How episodes end between policies `[..., S, A]` and `[..., S, B]`. Batches broadcast."""
    game = finite_game(game)
    row = checked_policy(game, row, "row")
    col = checked_policy(game.seen_from("col"), col, "col")
    try:
        batch = torch.broadcast_shapes(row.shape[:-2], col.shape[:-2])
    except RuntimeError:
        raise InputError(f"policies {[*row.shape]} and {[*col.shape]} do not broadcast") from None
    dynamics = Dynamics(game, gamma=1.0)
    endings = [
        (game.probability * game.done * (game.reward.sign() == sign)).sum(-1) for sign in (1, -1, 0)
    ]

    def chances(row: Tensor, col: Tensor) -> Tensor:
        play = row[..., None] * col[..., None, :]

        def mean(q: Tensor) -> tuple[Tensor, Tensor]:
            return (q * play).sum((2, 3)), play

        values = [fixed_point(dynamics, end.expand_as(play), mean, linear=True) for end in endings]
        return torch.stack(values, 1) @ game.start

    ended = _in_chunks(game, chances, row.expand(*batch, -1, -1), col.expand(*batch, -1, -1))
    win, loss, draw = ended.unbind(-1)
    return Rates(win, loss, draw, (1 - ended.sum(-1)).clamp_min(0))
