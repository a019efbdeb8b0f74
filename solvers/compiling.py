"""Compiling an in-place torch function ahead of time, with a cache on disk that is never stale.

Every use of torch's underscored APIs is in this file.
"""

import hashlib
import os
import platform
import tempfile
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from platformdirs import user_cache_path
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

Tensors = dict[str, Tensor]

OPTIONS = {
    "cpp.enable_tiling_heuristics": False,  # the heuristics leave loops with gathers scalar
    "aot_inductor.precompile_headers": False,  # they cost more than a few builds gain
}
# The batch size that code is generated for. It is fixed, so that all batches get the same code.
TYPICAL_BATCH = {"cpu": 256, "cuda": 65_536}
BLOCK = 1024  # the most runs that a CPU works on at a time


class CompileError(RuntimeError):
    """The function cannot be compiled, or this machine lacks the tools."""


def cache_folder() -> Path:
    return Path(os.environ.get("TABRL_CACHE") or user_cache_path("tabrl"))


def stored(values: Tensor) -> Tensor:
    """The same values, which compiled code keeps in memory and does not work out at each use."""
    values = values.contiguous()
    return values.as_strided(values.shape, values.stride())


def repeat(function: Callable[[], object], calls: int) -> None:
    for _ in range(calls):
        function()


class Kernel:
    """A function that changes named tensors in place, for batches of any size.

    `batch_axes` names the axis along which each batched tensor grows. The cache key is a record of
    what the function does when called, so an edit to any code that it reaches changes the key.
    """

    def __init__(
        self, function: Callable[[Tensors], None], tensors: Tensors, batch_axes: Mapping[str, int]
    ) -> None:
        self.function, self.tensors, self.batch_axes = function, tensors, batch_axes
        self.device = next(iter(tensors.values())).device
        # Compiled code checks nothing about its inputs, and misreads any other layout.
        for name, tensor in tensors.items():
            if not tensor.is_contiguous() or tensor.device != self.device:
                raise ValueError(f"tensor {name!r} must be contiguous and on {self.device}")
        self.batch, *others = {tensors[name].shape[axis] for name, axis in batch_axes.items()}
        if others:
            raise ValueError("the tensors differ in their batch size")

        pair = {name: self._first_run_twice(name) for name in tensors}
        with _Recorder(pair) as recorder:
            function(pair)
        self.operations = len(recorder.lines)
        record = [*recorder.inputs, *recorder.lines, batch_axes, OPTIONS, _toolchain(self.device)]
        self.path = cache_folder() / f"{hashlib.sha256(repr(record).encode()).hexdigest()}.pt2"

    @property
    def cached(self) -> bool:
        return self.path.exists()

    def load(self) -> Callable[[int], None]:
        """A function that makes a number of calls on the tensors. It is built first if need be."""
        try:
            if not self.cached:
                self._build()
            try:
                loader = self._open()
            except RuntimeError:  # a damaged file
                self.path.unlink()
                self._build()
                loader = self._open()
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0]
            raise CompileError(f"{type(error).__name__}: {first_line}") from error
        if self.device.type == "cpu" and self.batch > BLOCK:
            return partial(self._repeat_in_blocks, loader.run)
        return partial(repeat, partial(loader.run, list(self.tensors.values())))

    def _repeat_in_blocks(self, run: Callable[[list[Tensor]], object], calls: int) -> None:
        """All the calls on one block of the batch, then on the next, so that it stays in cache."""
        size = 16 * ceil(self.batch / ceil(self.batch / BLOCK) / 16)  # whole vectors
        for first in range(0, self.batch, size):
            views = [
                self._part(name, first, min(size, self.batch - first)) for name in self.tensors
            ]
            block = [view.contiguous() for view in views]
            repeat(partial(run, block), calls)
            for view, tensor in zip(views, block, strict=True):
                if tensor is not view:
                    view.copy_(tensor)

    def _part(self, name: str, first: int, size: int) -> Tensor:
        tensor, axis = self.tensors[name], self.batch_axes.get(name)
        return tensor if axis is None else tensor.narrow(axis, first, size)

    def _open(self) -> Any:
        index = -1 if self.device.index is None else self.device.index
        # Single-threaded, the runner records no events, so that a CUDA graph can capture it.
        return torch._C._aoti.AOTIModelPackageLoader(str(self.path), "model", True, 1, index)

    def _first_run_twice(self, name: str) -> Tensor:
        first, axis = self._part(name, 0, 1), self.batch_axes.get(name)
        return first.clone() if axis is None else torch.cat([first, first], axis)

    def _build(self) -> None:
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        # One build at a time, since each takes about 1 GB.
        with FileLock(folder / "build.lock"), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # torch's own, about its internals
            if self.cached:
                return
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                package = Path(scratch, self.path.name)
                self._compile_to(package)
                package.replace(self.path)

    def _compile_to(self, package: Path) -> None:
        from torch._inductor import aoti_compile_and_package, config
        from torch._inductor.cpp_builder import get_cpp_compiler
        from torch._subclasses import FakeTensorMode

        get_cpp_compiler()  # fails at once if there is none
        # A named size makes the export fail if the function's code depends on it.
        batch = torch.export.Dim("batch")
        examples, shapes = [], []
        with FakeTensorMode():
            for name, tensor in self.tensors.items():
                shape, axis = list(tensor.shape), self.batch_axes.get(name)
                if axis is not None:
                    shape[axis] = TYPICAL_BATCH[self.device.type]
                examples.append(torch.empty(shape, dtype=tensor.dtype, device=self.device))
                shapes.append(None if axis is None else {axis: batch})
        module = _Positional(self.function, list(self.tensors))
        program = torch.export.export(module, (examples,), dynamic_shapes=(shapes,))
        known = config.get_config_copy()  # older versions of torch lack some options
        options = {name: value for name, value in OPTIONS.items() if name in known}
        aoti_compile_and_package(program, package_path=str(package), inductor_configs=options)


class _Positional(torch.nn.Module):
    def __init__(self, function: Callable[[Tensors], None], names: list[str]) -> None:
        super().__init__()
        self.call = lambda tensors: function(dict(zip(names, tensors, strict=True)))

    def forward(self, tensors: list[Tensor]) -> tuple[()]:
        self.call(tensors)
        return ()


class _Recorder(TorchDispatchMode):
    """Writes down each operation: its name, its constants, and where its tensors came from."""

    def __init__(self, inputs: Tensors) -> None:
        super().__init__()
        self.inputs = [(name, tensor.dtype, tensor.shape) for name, tensor in inputs.items()]
        self.lines: list[str] = []
        # Tensors are kept alive here, since a freed one's id would be reused.
        self._origins = {id(tensor): (name, tensor) for name, tensor in inputs.items()}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # asking to skip it would import it, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        described = tree_map_only(Tensor, self._describe, (args, kwargs))
        result = func(*args, **kwargs or {})
        for place, output in enumerate(tree_leaves(result)):
            self._origins[id(output)] = (f"{len(self.lines)}.{place}", output)
        self.lines.append(f"{func}{described}")
        return result

    def _describe(self, tensor: Tensor) -> str:
        if id(tensor) in self._origins:
            return f"%{self._origins[id(tensor)][0]}"
        return f"{tensor.dtype}{tensor.shape}{tensor.tolist()}"  # a constant, which is baked in


def _toolchain(device: torch.device) -> list[object]:
    """What the machine code depends on besides the function."""
    facts: list[object] = [
        torch.__version__,
        torch.get_default_dtype(),
        platform.system(),
        platform.libc_ver(),
    ]
    facts += [platform.machine(), torch.backends.cpu.get_cpu_capability()]
    facts.append(sorted(torch.cpu.get_capabilities().items()))
    if device.type == "cuda":
        facts += [torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)]
    return facts
