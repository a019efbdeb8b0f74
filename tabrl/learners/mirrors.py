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
    states, actions, signs = [], [], []
    for image in _symmetries(layout):
        pair = torch.stack(torch.meshgrid(image.row_actions, image.col_actions, indexing="ij"), -1)
        states.append(image.states)
        actions.append(pair.flip(-1) if image.swaps_seats else pair)
        signs.append(pair.new_tensor(-1 if image.swaps_seats else 1).double())
    each = {"mirror_states": states, "mirror_actions": actions, "mirror_signs": signs}
    return {name: SharedTable(torch.stack(parts, -1)) for name, parts in each.items()}


def of_state(context: Context, state: Tensor) -> Tensor:
    """From `[envs, runs]` to `[images, envs, runs]`, as in the other two."""
    if count(context.layout) == 1:
        return stored(state)[None]
    return stored(context["mirror_states"][stored(state)])


def of_actions(context: Context, own: Tensor, other: Tensor) -> Tensor:
    """Both players', stacked."""
    if count(context.layout) == 1:
        return torch.stack([own, other])[:, None]
    return stored(context["mirror_actions"][stored(own), stored(other)])


def of_reward(context: Context, reward: Tensor) -> Tensor:
    if count(context.layout) == 1:
        return reward[None]
    return context["mirror_signs"].data[:, None, None] * reward
