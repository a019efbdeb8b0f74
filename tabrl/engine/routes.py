"""The three ways to execute a batch's step: eagerly, compiled, or as a CUDA graph."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import torch

from ..errors import InputError
from ..solvers.compiling import CompileError, Kernel, OneRunError, repeat
from .batch import Batch
from .mixing import warning_of_mixed_runs
from .randomness import IN_A_STEP, IN_INIT, Watched, explaining_draws, refuse_draws

Route = Literal["auto", "eager", "compiled", "cuda-graph"]
Repeat = Callable[[int], None]

# Rough costs in seconds, enough to tell whether compiling pays.
COMPILING = 25
EAGER_OPERATION = 2e-6
EAGER_ELEMENT = 2e-9

GRAPH_STEPS = 100


def choose_route(
    batch: Batch, wanted: Route, calls: int, runs: int, on_compile: Callable[[], object]
) -> Route:
    """The route for a job of this size, with its step compiled. `batch` may be one run of it."""
    on_gpu = batch.layout.device.type == "cuda"
    if wanted == "cuda-graph" and not on_gpu:
        raise InputError("route 'cuda-graph' needs a CUDA device")
    for seat in batch.players:
        learner, _ = batch.between_steps(seat)
        layout = replace(batch.layouts[seat], seeds=tuple(range(batch.layout.runs)))
        refuse_draws(partial(learner.init, layout), "the learner's init", IN_INIT)
    if not all(player.learner.compiles for player in batch.players.values()):
        if wanted not in ("auto", "eager"):
            raise InputError(
                f"route {wanted!r} is not open to a step that calls code outside torch"
            )
        return "eager"
    if wanted == "eager":
        return wanted

    try:
        kernel = _checked_kernel(batch)
        eager_call = kernel.operations * (
            EAGER_OPERATION + EAGER_ELEMENT * runs * batch.layout.envs
        )
        if not kernel.cached:
            kernel.check_repeatable()
            if wanted == "auto" and calls * eager_call < COMPILING:
                return "eager"
            on_compile()
        kernel.load()
    except CompileError as error:
        if isinstance(error, OneRunError) and runs > 1:
            raise InputError(f"with several runs, a step cannot do this: {error}") from None
        if wanted != "auto":
            raise
        logging.getLogger("tabrl").warning(
            f"Running eagerly, up to 200 times slower, as the step cannot be compiled: {error}"
        )
        return "eager"
    if wanted == "auto":
        return "cuda-graph" if on_gpu else "compiled"
    return wanted


def stepper(batch: Batch, route: Route) -> Repeat:
    """A function that steps `batch` a number of times, by a route from `choose_route`."""
    if route == "eager":
        return Watched(partial(repeat, partial(batch.step, batch.tensors)))
    compiled = _kernel(batch).load()
    return _captured(compiled, batch) if route == "cuda-graph" else compiled


def _kernel(batch: Batch) -> Kernel:
    axes = {
        name: memory.batch_axis % memory.data.ndim
        for name, memory in batch.memory.items()
        if memory.batch_axis is not None
    }
    return Kernel(batch.step, batch.tensors, axes)


def _checked_kernel(batch: Batch) -> Kernel:
    """A draw from outside torch would be compiled in as a constant."""
    made: list[Kernel] = []
    with explaining_draws(), warning_of_mixed_runs():
        refuse_draws(lambda: made.append(_kernel(batch)), "a step", IN_A_STEP)
    return made[0]


def _captured(compiled: Repeat, batch: Batch) -> Repeat:
    # The first call loads kernels, which a capture forbids. It must not count as a move.
    saved = {name: tensor.to("cpu", copy=True) for name, tensor in batch.tensors.items()}
    compiled(1)
    for name, tensor in batch.tensors.items():
        tensor.copy_(saved[name])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.Stream(batch.layout.device)):
        compiled(GRAPH_STEPS)

    def replay(calls: int) -> None:
        repeat(graph.replay, calls // GRAPH_STEPS)
        compiled(calls % GRAPH_STEPS)

    return replay
