"""The element-wise optimisers of `torch.optim`, with a learning rate and a state for each run.

Tensors have the runs on their last axis. An optimiser is built anew for each step and handed its
state, which lives in the learner's memory.
"""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, optim

from ..errors import InputError
from ..naming import look_up

State = dict[str, Tensor]

# These are linear in the learning rate and take their count of steps as a tensor, so one call
# serves all runs, and it compiles. Others get a call for each group of runs that agree in both.
BROADCASTING = optim.SGD, optim.Adam, optim.AdamW, optim.RMSprop, optim.Adadelta
OTHERS = optim.Adagrad, optim.Adamax, optim.NAdam, optim.RAdam, optim.Rprop, optim.ASGD
OPTIMIZERS = {kind.__name__.lower(): kind for kind in (*BROADCASTING, *OTHERS)}


class RunOptimizer:
    """`given` is a name, or anything that makes an optimiser from `(parameters, lr=...)`."""

    def __init__(self, given: Any) -> None:
        self.make: Callable[..., optim.Optimizer] = look_up("optimizer", given, OPTIMIZERS)
        try:
            (first, state), (second, _) = self._trial(1.0), self._trial(-5.0)
            made = self.make([torch.zeros(1)], lr=1.0)
        except (TypeError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(f"optimizer {given!r} cannot be used: {error}") from None
        if first[0, 0] != second[0, 0] or any(0 < x.numel() - 1 < 3 for x in state.values()):
            raise InputError(f"optimizer {type(made).__name__} is not element-wise")
        self.broadcasts = type(made) in BROADCASTING and not made.defaults.get("dampening")
        self.per_entry = {name: value.numel() > 1 for name, value in state.items()}

    def _trial(self, neighbours: float) -> tuple[Tensor, State]:
        """Two steps on a 2x2 parameter, whose first entry must not feel the others."""
        parameter = torch.ones(2, 2, dtype=torch.float64)
        parameter.grad = parameter.new_tensor([[1, neighbours], [neighbours, 2]])
        optimizer = self.make([parameter], lr=0.1)
        for _ in range(2):
            optimizer.step()
        return parameter, {k: torch.as_tensor(x) for k, x in optimizer.state[parameter].items()}

    def step(
        self,
        values: list[Tensor],
        gradients: list[Tensor],
        states: list[State],
        lr: Tensor,
        taken: Tensor,
    ) -> tuple[list[Tensor], list[State]]:
        """The new values and states, after `taken` earlier steps. States start as zeros."""
        if self.broadcasts:
            moved, states = self._call(values, gradients, states, 1.0)
            return [old + lr * (new - old) for old, new in zip(values, moved, strict=True)], states

        values, states = _copies(values, states)
        groups, members = torch.stack([lr, taken], 1).unique(dim=0, return_inverse=True)
        for group, (rate, count) in enumerate(groups.tolist()):
            runs = (members == group).nonzero()[:, 0]
            own = [
                {k: x[..., runs if self.per_entry[k] else runs[0]] for k, x in state.items()}
                if count
                else {}
                for state in states
            ]
            picked = ([x[..., runs] for x in tensors] for tensors in (values, gradients))
            moved, own = self._call(next(picked), next(picked), own, rate)
            for value, new, state, new_state in zip(values, moved, states, own, strict=True):
                value[..., runs] = new
                for name, x in new_state.items():
                    state[name][..., runs] = torch.as_tensor(x).to(value)
        return values, states

    def _call(
        self, values: list[Tensor], gradients: list[Tensor], states: list[State], lr: float
    ) -> tuple[list[Tensor], list[State]]:
        values, states = _copies(values, states)
        optimizer = self.make(values, lr=lr)
        # "differentiable" keeps counts of steps as tensors.
        optimizer.param_groups[0].update(foreach=False, fused=None, differentiable=self.broadcasts)
        for value, gradient, state in zip(values, gradients, states, strict=True):
            value.grad, optimizer.state[value] = gradient, state
        inspect.unwrap(type(optimizer).step)(optimizer)  # without the profiler's hooks
        return values, [optimizer.state[value] for value in values]


def _copies(values: list[Tensor], states: list[State]) -> tuple[list[Tensor], list[State]]:
    return [x.clone() for x in values], [{k: x.clone() for k, x in s.items()} for s in states]
