"""A move's images under the symmetries that a game declares. The first image is the move itself."""

import torch
from torch import Tensor

from ..engine.learner import Context, Layout
from ..engine.memory import Memory, SharedTable
from ..games import Symmetry
from ..solvers.compiling import stored


def _symmetries(layout: Layout) -> list[Symmetry]:
    sizes = layout.states, layout.actions, layout.other_actions
    states, row, col = (torch.arange(size, device=layout.device) for size in sizes)
    return [Symmetry(states, row, col), *layout.declared.symmetries]


def count(layout: Layout) -> int:
    return 1 + len(layout.declared.symmetries)


def always_apart(layout: Layout) -> bool:
    """Whether no two images of a state are the same state."""
    images = torch.stack([symmetry.states for symmetry in _symmetries(layout)])
    return bool(images.sort(0).values.diff(dim=0).all())


def tables(layout: Layout) -> dict[str, Memory]:
    """What the functions below read."""
    if count(layout) == 1:
        return {}
    images = []
    for states, row, col, swaps_seats in _symmetries(layout):
        actions = torch.meshgrid(row, col, indexing="ij")
        own, other = actions[::-1] if swaps_seats else actions
        sign = torch.tensor(-1.0 if swaps_seats else 1.0, dtype=torch.float64, device=layout.device)
        images.append((states, own, other, sign))
    names = "mirror_states", "mirror_actions", "mirror_other_actions", "mirror_signs"
    return {
        name: SharedTable(torch.stack(parts))
        for name, parts in zip(names, zip(*images, strict=True), strict=True)
    }


def _each(context: Context, table: str, *index: Tensor) -> Tensor:
    images = torch.arange(count(context.layout), device=context.layout.device)[:, None, None]
    return stored(context[table][images, *index])


def of_state(context: Context, state: Tensor) -> Tensor:
    """From `[envs, runs]` to `[images, envs, runs]`, as in the other two."""
    return state[None] if count(context.layout) == 1 else _each(context, "mirror_states", state)


def of_actions(context: Context, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    if count(context.layout) == 1:
        return own[None], other[None]
    return (
        _each(context, "mirror_actions", own, other),
        _each(context, "mirror_other_actions", own, other),
    )


def of_reward(context: Context, reward: Tensor) -> Tensor:
    if count(context.layout) == 1:
        return reward[None]
    return context["mirror_signs"].data[:, None, None] * reward
