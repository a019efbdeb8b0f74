"""Learning from all the moves seen so far, and expecting the worst of those never seen."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Annotated, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Layout, Observation, Transition
from ..engine.memory import Memory, Table
from ..engine.settings import Numeric
from ..errors import InputError
from ..solvers.compiling import stored
from . import mirrors
from .collisions import _same_cell as same_cell
from .collisions import cell_total, merged_change
from .parts import Backup, Changes, Fraction, Sizes, Update, View
from .td import td_target

LONGEST_HORIZON = 1000  # moves; it stands in for 1 / (1 - gamma) when gamma is 1 or nearly so
MOST_CHANGES = 1024  # over all of a run's envs, whose collisions are found pairwise
UNUSED = -1  # a place in a cell's list of next states


def horizon(gamma: Numeric) -> Tensor:
    return 1 / (1 - torch.as_tensor(gamma, dtype=torch.float64)).clamp_min(1 / LONGEST_HORIZON)


def worst_return(lowest_reward: Numeric, gamma: Numeric) -> Tensor:
    """That reward at every move; or, if it is a gain, just once."""
    return (lowest_reward * horizon(gamma)).clamp_max(lowest_reward)


@dataclass
class Replay(Update):
    """A cell's target is the mean of its past moves' targets, under today's values.

    Each move is tallied in its own cell and in that cell's images under the game's symmetries. Then
    one cell of its state is brought up to date, with its images: by the chance `replay` any of
    them, and otherwise the move's own. A cell with no moves is worth the worst return.

    A cell lists its first `successors` next states. Of any others it keeps only a running mean of
    the values that they had on arrival, so the cost of a step does not depend on the states.
    """

    replay: Fraction = 0.5
    successors: Annotated[int, Field(ge=1, le=64)] = 4
    apart = False  # whether a move's images always lie in different states

    def suits(self, backup: Backup) -> bool:
        return backup.joint

    def fitted(self, layout: Layout) -> Self:
        if (images := mirrors.count(layout)) * layout.envs > MOST_CHANGES:
            raise InputError(
                f"each move has {images} images, so num_envs may be at most "
                f"{MOST_CHANGES // images:,}"
            )
        fitted = copy(self)
        fitted.apart = mirrors.always_apart(layout)
        return fitted

    def size(self, layout: Layout, touched: int) -> int:
        return mirrors.count(layout)

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout, cells, places = sizes.layout, sizes.q, self.successors + 1
        if layout.box is not None or cells[0] != layout.states:
            raise InputError("the replay update needs a row for each state; use encoder 'identity'")
        worst = layout.register()
        worst.data += sizes.q_init
        return mirrors.tables(layout) | {
            "worst": worst,
            "tries": layout.table(*cells, dtype=torch.int64),
            "reward_sums": layout.table(*cells),
            # The last place stands for all the unlisted states, and its number is never read.
            "next_states": layout.table(*cells, places, fill=UNUSED, dtype=torch.int32),
            "arrivals": layout.table(*cells, places, dtype=torch.int64),
            "unlisted_value": layout.table(*cells),
        }

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        context, played = view.context, (transition.action, transition.other_action)
        states = mirrors.of_state(context, transition.before.state)
        once = torch.ones_like(states)
        move = Changes(
            (states, *mirrors.of_actions(context, *played)), once, once, None, self.apart
        )
        tried = context["tries"][move.cell][0] > 0
        self._tally(view, transition, move)

        replays = context.uniform("replay") < torch.where(tried, self.replay, 0)
        sizes = context.layout.actions, context.layout.other_actions
        actions = [
            torch.where(replays, (context.uniform(f"replayed {seat}") * size).long(), action)
            for seat, size, action in zip(("own", "other"), sizes, played, strict=True)
        ]
        cell = states, *mirrors.of_actions(context, *actions)
        error = stored(self._mean_target(view, cell) - context["q"][cell])
        return Changes(cell, error, torch.ones_like(error), distinct=self.apart)

    def _tally(self, view: View, transition: Transition, move: Changes) -> None:
        context, cell, once = view.context, move.cell, move.weight
        reward = mirrors.of_reward(context, transition.reward)
        after = mirrors.of_state(context, transition.after.state)
        lowest = worst_return(reward.amin(1).amin(0), view.gamma)
        context["worst"].set(torch.minimum(context["worst"].get(), lowest))
        context["tries"][cell] += cell_total(move, once)
        context["reward_sums"][cell] += cell_total(move, reward)

        goes_on = torch.where(transition.terminated, 0, once)
        place = self._place(context["next_states"], move, after, goes_on)
        listed = place < self.successors
        arrival = move._replace(cell=(*cell, place))
        arrivals = stored(context["arrivals"][arrival.cell] + cell_total(arrival, goes_on))
        context["arrivals"][arrival.cell] = arrivals
        context["next_states"][arrival.cell] = torch.where(listed, after, UNUSED)

        # A step of 1 / n would keep the pessimism of the first arrivals for far too long.
        span = 2 * horizon(view.gamma)
        step = torch.where(listed, 0, goes_on * span / (span + arrivals - 1))
        error = _values(view, after) - context["unlisted_value"][cell]
        context["unlisted_value"][cell] += merged_change(move._replace(error=error), step)

    def _place(self, lists: Table, move: Changes, after: Tensor, goes_on: Tensor) -> Tensor:
        """Where each cell lists this next state, or else its first free place, or else the last."""
        last = self.successors
        listed = [lists[*move.cell, torch.full_like(after, k)].long() for k in range(last)]
        known = free = torch.full_like(after, last)
        for place in reversed(range(last)):
            known = torch.where(listed[place] == after, place, known)
            free = torch.where(listed[place] == UNUSED, place, free)
        if not (move.distinct and after.shape[1] == 1):
            free = (free + _turn(move, after, goes_on * (known == last))).clamp_max(last)
        return stored(torch.where(goes_on > 0, torch.where(known < last, known, free), last))

    def _mean_target(self, view: View, cell: tuple[Tensor, ...]) -> Tensor:
        context, last = view.context, self.successors
        tries, arrivals = context["tries"][cell], stored(context["arrivals"][cell].double())
        listed = _values(view, stored(context["next_states"][cell][:last].long().clamp_min(0)))
        later = (arrivals[:last] * listed).sum(0) + arrivals[last] * context["unlisted_value"][cell]
        total = td_target(context["reward_sums"][cell], torch.as_tensor(view.gamma), later)
        return torch.where(tries > 0, total / tries.clamp_min(1), context["worst"].get())


def _values(view: View, states: Tensor) -> Tensor:
    """The backup's values of `[..., envs, runs]` states."""
    there = replace(view, observation=Observation(states.flatten(0, -2)))
    return view.backup.value(there).view_as(states)


def _turn(move: Changes, after: Tensor, new: Tensor) -> Tensor:
    """When one cell meets several new states in a step: how many of them are below each one."""
    share = new.double() / cell_total(move._replace(cell=(*move.cell, after)), new).clamp_min(1)
    below = after.flatten(0, 1)[:, None, None] < after
    rivals = torch.where(same_cell(move) & below, share.flatten(0, 1)[:, None, None], 0)
    return rivals.sum(0).round().long()
