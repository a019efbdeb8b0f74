"""The three ways to execute a batch's step: eagerly, compiled, or as a CUDA graph."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Literal, NamedTuple

import torch

from ..errors import InputError
from ..solvers.compiling import CompileError, Kernel
from .batch import Batch

Route = Literal["auto", "eager", "compiled", "cuda-graph"]
Step = Callable[[], object]

# Rough costs in seconds, enough to tell whether compiling pays.
COMPILING = 25
EAGER_OPERATION = 1.5e-6
EAGER_ELEMENT = 1e-9

GRAPH_STEPS = 100

log = logging.getLogger("tabrl")


class Stepper(NamedTuple):
    route: Route
    repeat: Callable[[int], None]


def prepare(batch: Batch, calls: int, route: Route = "auto") -> Stepper:
    """A way to step `batch`, for a job of about this many calls."""
    on_gpu = batch.layout.device.type == "cuda"
    eager = partial(batch.step, batch.tensors)
    if route == "cuda-graph" and not on_gpu:
        raise InputError("route 'cuda-graph' needs a CUDA device")
    if route == "eager":
        return Stepper("eager", partial(_repeat, eager))
    try:
        step = _compiled(batch, calls if route == "auto" else None)
    except CompileError as error:
        if route != "auto":
            raise
        log.warning("Running eagerly, about 100 times slower for small batches: %s", error)
        step = None
    if step is None:
        return Stepper("eager", partial(_repeat, eager))
    if on_gpu and route != "compiled":
        with torch.cuda.device(batch.layout.device):
            return Stepper("cuda-graph", _captured(step, batch))
    return Stepper("compiled", partial(_repeat, step))


def _repeat(step: Step, calls: int) -> None:
    for _ in repeat(None, calls):
        step()


def _compiled(batch: Batch, calls: int | None) -> Step | None:
    """None if the step is not worth compiling for so few calls, or is not meant to be compiled."""
    if not all(player.learner.compiles for player in batch.players.values()):
        if calls is None:
            raise CompileError("this learner runs only on the eager route")
        return None
    axes = {
        name: memory.batch_axis % memory.data.ndim
        for name, memory in batch.memory.items()
        if memory.batch_axis is not None
    }
    kernel = Kernel(batch.step, batch.tensors, axes)
    if not kernel.cached:
        elements = batch.layout.runs * batch.layout.envs
        eager_call = kernel.operations * (EAGER_OPERATION + EAGER_ELEMENT * elements)
        if calls is not None and calls * eager_call < COMPILING:
            return None
        log.info("Compiling the step, once: it is kept in %s", kernel.path.parent)
    return kernel.load()


def _captured(step: Step, batch: Batch) -> Callable[[int], None]:
    # The first call loads kernels, which a capture forbids. It must not count as a move.
    saved = {name: tensor.cpu() for name, tensor in batch.tensors.items()}
    step()
    for name, tensor in batch.tensors.items():
        tensor.copy_(saved[name])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
        _repeat(step, GRAPH_STEPS)

    def replay(calls: int) -> None:
        _repeat(graph.replay, calls // GRAPH_STEPS)
        _repeat(step, calls % GRAPH_STEPS)

    return replay
