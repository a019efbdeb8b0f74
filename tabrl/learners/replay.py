"""Learning from all the moves seen so far, and expecting the worst of those never seen."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Annotated, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Layout, Observation, Transition
from ..engine.memory import Memory
from ..engine.settings import Numeric
from ..errors import InputError
from ..solvers.compiling import stored
from . import mirrors
from .parts import Backup, Changes, Fraction, Sizes, Update, View
from .tallies import Outcome, Tally
from .td import td_target

LONGEST_HORIZON = 1000.0  # moves; it stands in for 1 / (1 - gamma) when gamma is 1 or nearly so
MOST_CHANGES = 1024  # over all of a run's envs, whose collisions are found pairwise


def discounted_moves(gamma: Numeric, horizon: Numeric = LONGEST_HORIZON) -> Tensor:
    return 1 / (1 - torch.as_tensor(gamma, dtype=torch.float64)).clamp_min(1 / horizon)


def worst_return(lowest_reward: Numeric, gamma: Numeric, horizon: Numeric) -> Tensor:
    """That reward at every move, up to `horizon` of them; or, if it is a gain, just once."""
    return (lowest_reward * discounted_moves(gamma, horizon)).clamp_max(lowest_reward)


@dataclass
class Replay(Update):
    """A cell's target is the mean of its past moves' targets, under today's values.

    Each move is tallied in its own cell and in that cell's images under the game's symmetries. Then
    one cell of its state is brought up to date, with its images: by the chance `replay` any of
    them, and otherwise the move's own. A cell with no moves is worth the worst return.

    `successors` is how many next states a cell lists, so that a step's cost does not depend on the
    states. `horizon` is the most moves of an episode that can have a negative reward.
    """

    replay: Fraction = 0.5
    successors: Annotated[int, Field(ge=1, le=64)] = 4
    horizon: Annotated[Numeric, Field(ge=1)] = LONGEST_HORIZON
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
        layout = sizes.layout
        if layout.box is not None or sizes.q[0] != layout.states:
            raise InputError("the replay update needs a row for each state; use encoder 'identity'")
        worst = layout.register()
        worst.data += sizes.q_init
        tallies = layout.table(*sizes.q, Tally.size(self.successors))
        return mirrors.tables(layout) | {"worst": worst, "tallies": tallies}

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        context, played = view.context, (transition.action, transition.other_action)
        states = mirrors.of_state(context, transition.before.state)
        tries = self._tally(view, transition, (states, *mirrors.of_actions(context, *played)))

        replays = context.uniform("replay") < torch.where(tries[0] > 0, self.replay, 0)
        sizes = context.layout.actions, context.layout.other_actions
        actions = [
            torch.where(replays, (context.uniform(f"replayed {seat}") * size).long(), action)
            for seat, size, action in zip(("own", "other"), sizes, played, strict=True)
        ]
        cell = states, *mirrors.of_actions(context, *actions)
        error = stored(_mean_target(view, cell) - context["q"][cell])
        return Changes(cell, error, torch.ones_like(error), distinct=self.apart)

    def _tally(self, view: View, transition: Transition, cell: tuple[Tensor, ...]) -> Tensor:
        """Record the move and its images, and return their earlier tries."""
        context = view.context
        reward = mirrors.of_reward(context, stored(transition.reward))
        lowest = worst_return(reward.amin(1).amin(0), view.gamma, self.horizon)
        context["worst"].set(torch.minimum(context["worst"].get(), lowest))

        after, once = mirrors.of_state(context, transition.after.state), torch.ones_like(reward)
        goes_on = stored(torch.where(transition.terminated, 0, once))
        outcome = Outcome(reward, after, stored(_values(view, after)), goes_on)
        earlier = Tally.unpacked(context["tallies"][cell])
        move = Changes(cell, once, once, distinct=self.apart)
        # A step of 1 / n would keep the pessimism of the first arrivals for far too long.
        span = 2 * discounted_moves(view.gamma)
        context["tallies"][cell] = stored(earlier.packed_with(move, outcome, span))
        return earlier.tries


def _mean_target(view: View, cell: tuple[Tensor, ...]) -> Tensor:
    tally = Tally.unpacked(view.context["tallies"][cell])
    later = tally.value_sum(stored(_values(view, tally.next_states.long())))
    total = td_target(tally.reward_sum, torch.as_tensor(view.gamma), later)
    return torch.where(tally.tries > 0, total / tally.tries, view.context["worst"].get())


def _values(view: View, states: Tensor) -> Tensor:
    """The backup's values of `[..., envs, runs]` states."""
    there = replace(view, observation=Observation(states.flatten(0, -2)))
    return view.backup.value(there).view_as(states)
