"""Transitions kept over several steps, to be learned from together."""

import torch
from torch import Tensor

from ..engine.learner import Context, Layout, Observation, Transition
from ..engine.memory import Table


def _widths(layout: Layout) -> list[int]:
    observation = [len(layout.box.low) if layout.box else 1, layout.actions, layout.other_actions]
    return [*observation, 1, 1, 1, *observation, 1, 1]


def transition_table(layout: Layout, *shape: int) -> Table:
    """`[runs, *shape, numbers]`: room for packed transitions."""
    return layout.table(*shape, sum(_widths(layout)))


def packed(transition: Transition, layout: Layout) -> Tensor:
    """float64 `[numbers, envs, runs]`."""
    before, action, other_action, reward, after, *ends = transition
    parts = *before, action, other_action, reward, *after, *ends
    return torch.cat(
        [
            (reward.new_ones(()) if part is None else part.double()).expand(width, *reward.shape)
            for part, width in zip(parts, _widths(layout), strict=True)
        ]
    )


def unpacked(numbers: Tensor, layout: Layout) -> Transition:
    def observation(state: Tensor, legal: Tensor, other_legal: Tensor) -> Observation:
        return Observation(state if layout.box else state[0].long(), legal > 0, other_legal > 0)

    parts = numbers.split(_widths(layout))
    action, other_action, reward, terminated, truncated = (p[0] for p in (*parts[3:6], *parts[9:]))
    return Transition(
        observation(*parts[:3]),
        action.long(),
        other_action.long(),
        reward,
        observation(*parts[6:9]),
        terminated > 0,
        truncated > 0,
    )


def collect(context: Context, transition: Transition) -> Tensor:
    """Adds to the table "minibatch", `[steps, envs, numbers]`, and says where it is full."""
    table, layout = context["minibatch"], context.layout
    steps = table.data.shape[1]
    slot = context.clock // layout.envs % steps
    table[slot] = packed(transition, layout).transpose(0, 1)
    return slot == steps - 1 if table.live is None else (slot == steps - 1) & table.live


def collected(context: Context) -> Tensor:
    """The packed minibatch, `[numbers, size, runs]`."""
    return context["minibatch"].data.flatten(1, 2).permute(2, 1, 0)
