"""Any `nn.Module`, with its own weights in each run."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from ..engine.learner import Context, Layout
from ..engine.memory import Table
from ..errors import InputError

Made = TypeVar("Made")

PREFIX = "network."


def _seeded(seed: int, make: Callable[[], Made]) -> Made:
    with torch.random.fork_rng(devices=()):
        torch.default_generator.manual_seed(seed)
        return make()


def by_seed(layout: Layout, make: Callable[[], Mapping[str, Tensor]]) -> dict[str, Table]:
    """Tables that start at random: `make` draws one run's, on the CPU, under that run's seed."""
    made = {seed: _seeded(seed, make) for seed in {*layout.seeds}}
    return {
        name: Table(
            torch.stack([made[seed][name].detach() for seed in layout.seeds]).to(
                layout.device, torch.float64
            )
        )
        for name in made[layout.seeds[0]]
    }


def mlp(layout: Layout, hidden: int) -> nn.Module:
    """Two hidden layers. The first is an embedding, if the states are numbers."""
    first = (
        nn.Linear(len(layout.box.low), hidden)
        if layout.box
        else nn.Embedding(layout.states, hidden)
    )
    last = nn.Linear(hidden, layout.actions * layout.other_actions)
    for parameter in last.parameters():  # so that Q starts flat, and not with noise to unlearn
        nn.init.zeros_(parameter)
    return nn.Sequential(first, nn.Tanh(), nn.Linear(hidden, hidden), nn.ReLU(), last)


class Network:
    """`given` is a module, whose weights every run starts from, or a function of the `Layout`
    that makes one, which is called under each run's seed.

    The module takes `[batch]` state numbers or `[batch, features]`, and is run in `eval` mode.
    """

    def __init__(self, given: Any, layout: Layout) -> None:
        if not callable(given):
            raise InputError(f"a network must be an nn.Module or make one, not {given!r}")
        self.make = lambda: given if isinstance(given, nn.Module) else given(layout)
        try:
            module = _seeded(0, self.make)
        except TypeError as error:
            raise InputError(f"the network cannot be made from a Layout: {error}") from error
        if not isinstance(module, nn.Module) or not _trainable(module):
            raise InputError(f"a network must be an nn.Module with parameters, not {module!r:.60}")
        self.module = deepcopy(module).to(layout.device).eval()

    def parameters(self, layout: Layout) -> dict[str, Table]:
        return by_seed(layout, lambda: {PREFIX + n: x for n, x in _trainable(self.make()).items()})

    def __call__(self, context: Context, state: Tensor) -> Tensor:
        """float64 `[*outputs, envs, runs]`, for an observation's `state`."""
        own = _trainable(self.module)
        weights = {name: context[PREFIX + name].data.to(x.dtype) for name, x in own.items()}
        inputs = state.permute(*reversed(range(state.ndim)))
        if inputs.is_floating_point():
            inputs = inputs.to(next(iter(own.values())).dtype)
        outputs = vmap(lambda weights, x: functional_call(self.module, weights, x))(weights, inputs)
        return outputs.movedim((0, 1), (-1, -2)).double()


def _trainable(module: nn.Module) -> dict[str, Tensor]:
    return {name: x for name, x in module.named_parameters() if x.requires_grad}
