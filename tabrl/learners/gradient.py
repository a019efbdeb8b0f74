"""Learners that follow the gradient of a loss, each run with its own parameters."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Context, Layout, Learner, Transition
from ..engine.memory import Memory, Register, Table
from ..engine.settings import Numeric, with_values
from ..errors import InputError
from .optimizers import RunOptimizer

NonNegative = Annotated[Numeric, Field(ge=0)]

CURVES = "loss", "gradient_norm"
SMOOTHING = 100  # the curves are running means over about this many updates


class Trained(Table):
    """A table that the optimiser moves."""


@dataclass
class GradientLearner(Learner):
    """A subclass supplies `parameters`, `policy` and `loss`.

    Update number n, from 0, has the learning rate `lr / (1 + lr_decay * n)`.
    """

    optimizer: Any = "adam"
    lr: NonNegative = 0.01
    lr_decay: NonNegative = 0.0

    @abstractmethod
    def parameters(self, layout: Layout) -> dict[str, Table]:
        """The tables to train. They are read as `context[name]`, like any other."""

    @abstractmethod
    def loss(self, context: Context, transition: Transition) -> Tensor:
        """`[runs]`, or `[envs, runs]` to be averaged. It may not write to the memory."""

    @property
    def compiles(self) -> bool:
        return self._optimizer.broadcasts

    def fitted(self, layout: Layout) -> Self:
        self._optimizer: RunOptimizer
        return with_values(self, {"_optimizer": RunOptimizer(self.optimizer)})

    def init(self, layout: Layout) -> dict[str, Memory]:
        memory: dict[str, Memory] = {name: layout.register() for name in ("descents", *CURVES)}
        for name, table in self.parameters(layout).items():
            if not isinstance(table, Table) or table.data.dtype != torch.float64:
                raise InputError(f"parameter {name!r} must be a float64 table from layout.table")
            memory[name] = Trained(table.data)
            for key, per_entry in self._optimizer.per_entry.items():
                shape = table.data.shape[1:] if per_entry else ()
                memory[f"{name}:{key}"] = layout.register(*shape)
        return memory

    def update(self, context: Context, transition: Transition) -> None:
        self.descend(context, lambda tracked: self.loss(tracked, transition))

    def descend(self, context: Context, loss_of: Callable[[Context], Tensor]) -> None:
        """One step of the optimiser, in the runs that are live."""
        trained = {name: m for name, m in context.memory.items() if isinstance(m, Trained)}
        with torch.enable_grad():
            leaves = {n: Table(m.data.detach().requires_grad_()) for n, m in trained.items()}
            loss = _per_run(loss_of(replace(context, memory=context.memory | leaves)), context)
            # Runs share nothing, so the sum's gradient holds each run's own.
            found = torch.autograd.grad(
                loss.sum(), [leaf.data for leaf in leaves.values()], materialize_grads=True
            )
        gradients = [gradient.movedim(0, -1) for gradient in found]
        values = [Register(m.data.movedim(0, -1), m.live) for m in trained.values()]
        keys, taken = self._optimizer.per_entry, context["descents"].get()
        moved, states = self._optimizer.step(
            [value.data for value in values],
            gradients,
            [{key: context[f"{name}:{key}"].data for key in keys} for name in trained],
            self.lr / (1 + self.lr_decay * taken),
            taken,
        )
        for name, value, new, state in zip(trained, values, moved, states, strict=True):
            value.set(new)
            for key in keys:
                context[f"{name}:{key}"].set(state[key])

        squares = [g[None].square().sum(tuple(range(g.ndim))) for g in gradients]
        for name, now in zip(
            CURVES, (loss.detach(), sum(squares[1:], squares[0]).sqrt()), strict=True
        ):
            context[name].add((now - context[name].data) / (taken + 1).clamp_max(SMOOTHING))
        context["descents"].add(1)

    def curves(self, context: Context) -> dict[str, Tensor]:
        begun = context["descents"].data > 0
        return {name: torch.where(begun, context[name].data, torch.nan) for name in CURVES}

    def diverged(self, context: Context) -> Tensor:
        return ~context["gradient_norm"].data.isfinite() | super().diverged(context)


def _per_run(loss: Tensor, context: Context) -> Tensor:
    if loss.ndim not in (1, 2) or loss.shape[-1] != context.clock.shape[0]:
        raise InputError(f"the loss must be [runs] or [envs, runs], not {list(loss.shape)}")
    if not loss.requires_grad:
        raise InputError("the loss does not depend on the learner's parameters")
    return loss if loss.ndim == 1 else loss.mean(0)
