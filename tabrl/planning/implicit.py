"""Gradients of solved values, from their fixed point and not from the iterations that found it.

With both policies held, `V = r + F V` for the discounted flow `F` between states. So a change in
one backup moves the values by `(I - F)^-1` times that change. An optimal player's policy may be
held, since it gains nothing at first order by adapting.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..games import MarkovGame

# The least that a step takes off, so that play without end has a huge gradient but a finite one.
LEAK = 1e-13


def wants_gradients(game: MarkovGame, *policies: Tensor) -> bool:
    given = game.reward, game.probability, *policies
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in given)


def action_values(game: MarkovGame, gamma: float, value: Tensor) -> Tensor:
    """One differentiable backup: `[..., S]` to `[..., S, A, B]`."""
    later = gamma * value[..., game.next_state] * ~game.done
    return (game.probability * (game.reward + later)).sum(-1)


def with_gradients(
    game: MarkovGame, gamma: float, value: Tensor, row: Tensor, col: Tensor
) -> Tensor:
    """The solved `value` `[..., S]` of policies `[..., S, A]` and `[..., S, B]`, unchanged.

    It gains gradients with respect to the game's rewards and probabilities, and to the policies.
    """
    if not wants_gradients(game, row, col):
        return value
    value, play = value.detach(), row[..., None] * col[..., None, :]
    backed_up = (play * action_values(game, gamma, value)).sum((-2, -1))
    flow = play[..., None] * game.probability * ~game.done * min(gamma, 1 - LEAK)
    return value + _Propagated.apply(backed_up, flow.detach(), game.next_state)


class _Propagated(torch.autograd.Function):
    """Zero, whose gradient goes to each state's backup by how often that state is reached."""

    @staticmethod
    def forward(ctx: Any, backed_up: Tensor, flow: Tensor, next_state: Tensor) -> Tensor:
        ctx.save_for_backward(flow, next_state)
        return torch.zeros_like(backed_up)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        flow, next_state = ctx.saved_tensors
        return _visits(flow, next_state, gradient), None, None


def _visits(flow: Tensor, next_state: Tensor, start: Tensor) -> Tensor:
    """The `x` with `x = start + F^T x`. A batch is one sparse system, with a block for each."""
    from scipy import sparse

    size, states = start.numel(), start.shape[-1]
    flow = flow.reshape(size, -1).cpu()
    source, outcome = flow.nonzero(as_tuple=True)
    target = source - source % states + next_state.flatten(1).cpu()[source % states, outcome]
    cells = flow[source, outcome].numpy(), (target.numpy(), source.numpy())
    system = sparse.eye_array(size, format="csc") - sparse.csc_array(cells, (size, size))
    wanted = start.flatten().cpu().numpy()
    # GMRES is quick where play mixes fast. Elsewhere states have few neighbours, and so LU is.
    found, unfinished = sparse.linalg.gmres(system, wanted, rtol=1e-12, restart=40, maxiter=5)
    if unfinished:
        found = sparse.linalg.spsolve(system, wanted)
    return torch.from_numpy(found).view_as(start).to(start)
