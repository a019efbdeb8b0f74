"""A matrix game, played again and again."""

from collections.abc import Hashable, Iterator
from typing import Any, cast

import torch
from pydantic import PositiveInt

from ..arrays import as_float64
from ..checks import checked
from ..errors import InputError
from .markov_game import LARGEST_REWARD, MarkovGame
from .rules import action_labels, check_size
from .symmetry import Symmetry

EPISODE = 100  # rounds after which endless play is cut, so that it has returns to report

Round = tuple[Any, Any]  # the rounds left and the last pair of actions, each None if not kept


def repeated(
    payoff: Any, rounds: int | None = None, recall: bool = False, actions: Any = None
) -> MarkovGame:
    """`payoff` goes to the row player in each of `rounds` rounds, or for ever.

    With `recall`, the state holds the last round's actions, so a player can react to them.
    """
    payoff, recall = as_float64(payoff), checked("recall", recall, bool)
    rounds = checked("rounds", rounds, PositiveInt | None)
    if payoff.ndim != 2 or not payoff.numel() or not (payoff.abs() <= LARGEST_REWARD).all():
        raise InputError("payoff must be a matrix of finite numbers, with a row for each action")
    row, col = action_labels(tuple(payoff.shape) if actions is None else actions)
    if (len(set(row)), len(set(col))) != payoff.shape or (len(row), len(col)) != payoff.shape:
        raise InputError(f"actions must name each row and column of {list(payoff.shape)} once")

    check_size((rounds or 1) * (payoff.numel() if recall and rounds != 1 else 1), payoff.numel(), 1)

    def step(now: Round, a: Hashable, b: Hashable) -> Iterator[tuple[float, Round, float, bool]]:
        left = now[0] and now[0] - 1
        yield 1, (left, (a, b) if recall else None), 0, left == 0

    def exchanged(now: Round) -> Round:
        left, last = now
        return left, last and (row[col.index(last[1])], col[row.index(last[0])])

    moves = MarkovGame.from_rules(step, (rounds, None), (row, col))
    fair = payoff.shape == payoff.T.shape and payoff.equal(-payoff.T)
    same, states = torch.arange(len(row)), cast(list[Round], moves.states)
    images = torch.tensor([moves.index(exchanged(now)) for now in states] if fair else [])
    return MarkovGame(
        moves.next_state,
        moves.probability,
        payoff[..., None].expand_as(moves.reward),  # not through the rules, to keep its gradient
        moves.done,
        moves.start,
        states=[_label(*now) for now in states],
        actions=(row, col),
        time_limit=None if rounds else EPISODE,
        symmetries=[Symmetry(images, same, same, True)] if fair else [],
        reward_bounds=(payoff.min().item(), payoff.max().item()),
    )


def _label(left: int | None, last: tuple[Hashable, Hashable] | None) -> str:
    parts = [f"{left} left" if left else None, last and f"after {last[0]},{last[1]}"]
    return " ".join(filter(None, parts)) or "start"


def matching_pennies(rounds: int | None = None, recall: bool = False) -> MarkovGame:
    return repeated([[1, -1], [-1, 1]], rounds, recall, ["heads", "tails"])


def rock_paper_scissors(rounds: int | None = None, recall: bool = False) -> MarkovGame:
    payoff = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
    return repeated(payoff, rounds, recall, ["rock", "paper", "scissors"])
