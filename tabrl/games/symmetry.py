"""Relabellings that leave a game as it is."""

from typing import NamedTuple

from torch import Tensor


class Symmetry(NamedTuple):
    """Playing `(a, b)` in `s` is like playing `(row_actions[a], col_actions[b])` in `states[s]`.

    If it `swaps_seats`, the two images change hands, and the reward changes its sign.
    """

    states: Tensor  # [S]
    row_actions: Tensor  # [A]
    col_actions: Tensor  # [B]
    swaps_seats: bool = False
