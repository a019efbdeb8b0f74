"""Relabellings that leave a game as it is."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from ..arrays import SUM_TOLERANCE, as_float64
from ..errors import InputError

if TYPE_CHECKING:
    from .markov_game import MarkovGame


class Symmetry(NamedTuple):
    """Playing `(a, b)` in `s` is like playing `(row_actions[a], col_actions[b])` in `states[s]`.

    If it `swaps_seats`, the two images change hands, and the reward changes its sign.
    """

    states: Tensor  # [S]
    row_actions: Tensor  # [A]
    col_actions: Tensor  # [B]
    swaps_seats: bool = False

    def to(self, device: torch.device | str) -> "Symmetry":
        states, row, col = (part.to(device) for part in self[:3])
        return Symmetry(states, row, col, self.swaps_seats)

    def from_other_seat(self) -> "Symmetry":
        return self._replace(row_actions=self.col_actions, col_actions=self.row_actions)


def checked_symmetry(game: "MarkovGame", given: Any, name: str) -> Symmetry:
    """Each part may hold numbers, or be a function of labels or a dict of those that change."""
    if not isinstance(given, tuple | list) or len(given) not in (3, 4):
        raise InputError(f"{name} must be Symmetry(states, row_actions, col_actions, swaps_seats)")
    given = Symmetry(*given)
    swaps, (row, col) = bool(given.swaps_seats), game.actions
    if swaps and len(row) != len(col):
        raise InputError(f"{name} swaps seats, so both players need equally many actions")
    symmetry = Symmetry(
        _permutation(f"{name}.states", given.states, game.states, game.states),
        _permutation(f"{name}.row_actions", given.row_actions, row, col if swaps else row),
        _permutation(f"{name}.col_actions", given.col_actions, col, row if swaps else col),
        swaps,
    ).to(game.start.device)
    wrong = _broken_cells(game, symmetry)
    if wrong.any():
        state, a, b = wrong.nonzero()[0].tolist()
        raise InputError(
            f"{name} is not a symmetry of the game: playing ({row[a]}, {col[b]}) in state "
            f"{game.states[state]} is unlike its image"
        )
    return symmetry


def _permutation(
    name: str, given: Any, labels: Sequence[Hashable], images: Sequence[Hashable]
) -> Tensor:
    if callable(given) or isinstance(given, Mapping):
        numbers = {label: number for number, label in enumerate(images)}
        mapped = [given(label) if callable(given) else given.get(label, label) for label in labels]
        for label, image in zip(labels, mapped, strict=True):
            if not isinstance(image, Hashable) or image not in numbers:
                raise InputError(f"{name} takes {label} to {image}, which the game does not have")
        given = [numbers[image] for image in mapped]
    order = as_float64(given).cpu()
    if order.ndim != 1 or not order.sort().values.equal(torch.arange(len(labels)).double()):
        raise InputError(f"{name} must be a permutation of 0 to {len(labels) - 1}")
    return order.long()


@torch.no_grad()
def _broken_cells(game: "MarkovGame", symmetry: Symmetry) -> Tensor:
    """bool `[S, A, B]`. Outcomes may be split or ordered in any way, so each cell's distribution
    is compared by its mean of a random function of the next state and the reward.
    """
    states, row, col, swaps = symmetry
    image = (states[:, None, None], *((col, row[:, None]) if swaps else (row[:, None], col)))
    reward = game.reward * (game.probability > 0) * game.legal[..., None]
    reward /= reward.abs().max().clamp_min(1e-300)
    wrong = game.legal != game.legal[image]
    dice = torch.Generator().manual_seed(0)
    for pace in (1.0, 7.0):
        marks = 7 * torch.rand(len(states), generator=dice, dtype=torch.float64).to(reward.device)

        def mean(marks: Tensor, pace: float) -> Tensor:
            angle = marks[game.next_state].masked_fill_(game.done, 1).add_(reward, alpha=pace)
            return angle.sin_().mul_(game.probability).sum(-1)

        gap = mean(marks[states], -pace if swaps else pace) - mean(marks, pace)[image]
        wrong |= (gap.abs() > SUM_TOLERANCE) & game.legal
    return wrong
