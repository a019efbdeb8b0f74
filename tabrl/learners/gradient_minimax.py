"""Minimax-Q by gradient descent on the Bellman error, through the LP."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Context, Layout, Observation, Transition
from ..engine.memory import Memory, Table
from ..engine.settings import Numeric, with_values
from ..engine.streams import choose
from ..errors import InputError
from ..naming import look_up
from ..solvers import Solver, solve, vertices
from ..solvers.certificate import dominated
from . import minibatch
from .encoders import Identity
from .explorers import EpsilonGreedy
from .gradient import GradientLearner, NonNegative
from .minimax import Minimax
from .networks import Network, mlp
from .parts import Changes, Explorer, Fraction, Sizes, View, best_actions, evenly
from .td import td_target
from .updates import cells


@dataclass
class GradientMinimaxQ(GradientLearner):
    """Q is a table, or `q_init` plus a `network`. It takes a step for each `batch_size` moves.

    A "semi" `gradient` holds the target still, and a "residual" one follows it too. That is biased
    unless the error and its gradient use two draws of the next state, so the second is the one
    that the same state and actions last led to. "naive-residual" uses one draw for both.
    """

    explorer: Explorer = field(default_factory=EpsilonGreedy)
    gamma: Fraction = 0.9
    q_init: Numeric = 0.0
    gradient: Literal["semi", "residual", "naive-residual"] = "semi"
    solver: Solver = "cvxpylayers"
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 64
    network: Any = None
    hidden: Annotated[int, Field(ge=1, le=4096)] = 32  # the width of the network "mlp"
    lr: NonNegative = 0.02
    lr_decay: NonNegative = 0.005

    default_envs = 512  # an eager step costs about the same for one env as for all these

    @property
    def compiles(self) -> bool:
        return False

    def fitted(self, layout: Layout) -> Self:
        if layout.box and (self.network is None or self.gradient == "residual"):
            raise InputError("continuous observations need a network, and no 'residual' gradient")
        self._network: Network | None
        given = look_up("network", self.network, {"mlp": partial(mlp, hidden=self.hidden)})
        network = None if given is None else Network(given, layout)
        fitted = {"_network": network, "explorer": self.explorer.fitted(layout)}
        return with_values(super().fitted(layout), fitted)

    def parameters(self, layout: Layout) -> dict[str, Table]:
        if self._network:
            return self._network.parameters(layout)
        return {"q": layout.table(*_shape(layout), fill=self.q_init)}

    def init(self, layout: Layout) -> dict[str, Memory]:
        memory = super().init(layout)
        steps = ceil(self.batch_size / layout.envs)
        memory["minibatch"] = minibatch.transition_table(layout, steps, layout.envs)
        if self.gradient == "residual":
            memory["last_seen"] = minibatch.transition_table(layout, *_shape(layout))
        if layout.other_actions > 1:
            memory["strategy"] = layout.table(*_shape(layout)[:2], fill=1 / layout.actions)
        explored = self.explorer.init(Sizes(layout, _shape(layout), 1, self.q_init))
        if explored and layout.box:
            raise InputError("this explorer keeps tables, so it needs finite states")
        return memory | explored

    def q(self, context: Context, state: Tensor) -> Tensor:
        """`[actions, other actions, envs, runs]`."""
        if not self._network:
            return context["q"][state]
        outputs, (_, a, b) = self._network(context, state), _shape(context.layout)
        if outputs.shape[:-2].numel() != a * b:
            raise InputError(f"the network must give [batch, {a}, {b}] or [batch, {a * b}]")
        return outputs.reshape(a, b, *outputs.shape[-2:]) + self.q_init

    def solved(
        self, context: Context, observation: Observation, solver: Solver
    ) -> tuple[Tensor, Tensor]:
        """The differentiable value `[envs, runs]`, and the strategy `[actions, envs, runs]`."""
        # The solvers refuse NaN. It still reaches the loss, which marks the run as diverged.
        q = self.q(context, observation.state).nan_to_num(0, 0, 0)
        legal, other_legal = (
            torch.ones_like(like, dtype=torch.bool) if mask is None else mask
            for mask, like in zip(observation[1:], (q[:, 0], q[0]), strict=True)
        )
        if len(other_legal) == 1:
            return torch.where(legal, q[:, 0], -torch.inf).amax(0), best_actions(q[:, 0], legal)
        # An LP costs far more than finding the repeats, so each run solves each state once.
        first, repeats = _distinct(observation.state)
        games = dominated(q, legal, other_legal).flatten(2)[..., first]
        value, row, _, _ = solve(games.movedim(-1, 0), solver)
        _, shares = vertices.prefer_pure(games.detach(), value.detach(), row.detach().T)
        weights = torch.stack(shares)[:, repeats] * legal
        return value[repeats], weights / weights.sum(0)

    def policy(self, context: Context, observation: Observation) -> Tensor:
        return self.solved(context, observation, "exact")[1]  # it needs no gradient

    def act(self, context: Context, observation: Observation) -> Tensor:
        return choose(_Acting(self, context, observation).behaviour, context.uniform("action"))

    def update(self, context: Context, transition: Transition) -> None:
        if type(self.explorer).observe is not Explorer.observe:
            view, one = (
                _Acting(self, context, transition.before),
                torch.ones_like(transition.reward),
            )
            cell = cells(view, view.rows.index, transition)
            self.explorer.observe(view, transition, Changes(cell, 0 * one[None], one[None]))
        full = minibatch.collect(context, transition)
        if not full.any():
            return
        context = replace(context, memory={n: m.masked(full) for n, m in context.memory.items()})
        numbers = minibatch.collected(context)
        batch = minibatch.unpacked(numbers, context.layout)
        super().update(context, batch)
        if "strategy" in context.memory:
            context["strategy"][batch.before.state] = self.policy(context, batch.before)
        if self.gradient == "residual":
            _, a, b = _shape(context.layout)
            first, repeats = _distinct(
                (batch.before.state * a + batch.action) * b + batch.other_action
            )
            context["last_seen"][_cell(batch)] = numbers.flatten(1)[:, first[repeats]]

    def loss(self, context: Context, transition: Transition) -> Tensor:
        q = self.q(context, transition.before.state)
        taken = transition.action * q.shape[1] + transition.other_action
        estimate = q.flatten(0, 1).gather(0, taken[None])[0]
        if self.gradient != "residual":
            with torch.set_grad_enabled(self.gradient == "naive-residual"):
                target = self.target(context, transition)
            return (target - estimate).square() / 2
        now, last = (
            minibatch.packed(transition, context.layout),
            context["last_seen"][_cell(transition)],
        )
        seen = last.any(0)  # a stored transition has at least a legal action
        both = torch.cat([now, torch.where(seen, last, now)], 1)
        first, second = self.target(context, minibatch.unpacked(both, context.layout)).chunk(2)
        error = first.detach() - estimate
        return error.square() / 2 + error.detach() * seen * (second - second.detach())

    def target(self, context: Context, transition: Transition) -> Tensor:
        value, _ = self.solved(context, transition.after, self.solver)
        discount = torch.where(transition.terminated, 0.0, self.gamma)
        return td_target(transition.reward, discount, value)

    def tables(self, context: Context) -> dict[str, Tensor]:
        layout = context.layout
        if not self._network or layout.box:
            return {}
        states = torch.arange(layout.states, device=layout.device)[:, None].expand(-1, layout.runs)
        return {"q": self.q(context, states).permute(3, 2, 0, 1).contiguous()}

    def check(self, context: Context) -> None:
        super().check(context)
        self.explorer.check(context)


class _Acting(View):
    """What the explorer sees. To save an LP at every move, `greedy` is the strategy found when the
    state was last in a minibatch."""

    def __init__(self, learner: GradientMinimaxQ, context: Context, seen: Observation) -> None:
        super().__init__(context, seen, Identity(), Minimax(), learner.explorer, learner.gamma)
        self.learner = learner

    @cached_property
    def q(self) -> Tensor:
        return self.learner.q(self.context, self.observation.state)

    @cached_property
    def greedy(self) -> Tensor:
        if "strategy" not in self.context.memory:
            return self.learner.policy(self.context, self.observation)
        weights = self.context["strategy"][self.observation.state] * self.legal
        return torch.where(weights.sum(0) > 0, weights / weights.sum(0), evenly(self.legal))


def _shape(layout: Layout) -> tuple[int, int, int]:
    return layout.states, layout.actions, layout.other_actions


def _cell(transition: Transition) -> tuple[Tensor, ...]:
    return transition.before.state, transition.action, transition.other_action


def _distinct(numbers: Tensor) -> tuple[Tensor, Tensor]:
    """For `[envs, runs]`: the flat place of each run's distinct numbers, and which each one is."""
    runs = numbers.shape[-1]
    keys = numbers * runs + torch.arange(runs, device=numbers.device)
    distinct, repeats = keys.unique(return_inverse=True)
    places = torch.arange(keys.numel(), device=keys.device)
    return distinct.scatter_reduce(
        0, repeats.flatten(), places, "amin", include_self=False
    ), repeats
