"""Compiling an in-place torch function ahead of time, with a cache on disk that is never stale.

Every use of torch's underscored APIs is in this file.
"""

import gc
import hashlib
import os
import platform
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from math import ceil
from pathlib import Path
from traceback import FrameSummary
from typing import Any
from unittest.mock import patch

import torch
from filelock import FileLock
from platformdirs import user_cache_path
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from . import cpp_edits
from .blame import explained

Tensors = dict[str, Tensor]

OPTIONS = {
    "cpp.enable_tiling_heuristics": False,  # the heuristics leave loops with gathers scalar
    "cpp.threads": 1,  # cores share the runs as processes, which never wait for each other
    "cpp.enable_loop_tail_vec": False,  # scalar tails build sooner, and make a lone run fast
    "reorder_for_locality": False,  # moving a read past a write makes a step copy the whole table
    "max_fusion_size": 512,  # fewer, longer loops keep more of a step in registers
    "cpp.max_horizontal_fusion_size": 512,
    "aot_inductor.precompile_headers": False,  # they cost more than a few builds gain
    "aot_inductor.enable_line_tables": False,  # for profilers; they slow the C++ compiler
    "aot_inductor.package": True,
    "pattern_matcher": False,  # its patterns are for neural networks, and take time to load
}
EDITS = Path(cpp_edits.__file__).read_text(encoding="utf-8")
# The batch size that code is generated for. It is fixed, so that all batches get the same code.
TYPICAL_BATCH = {"cpu": 256, "cuda": 65_536}
# A CPU works on one block of runs at a time: as many as its cache holds, within these bounds.
BLOCK_RUNS, BLOCK_BYTES = (32, 128), 2**20
BLOCK_WORK = 50_000  # the fewest runs times calls that repay cutting a block out
SAMPLE_BATCHES = *range(2, 34), 255, 256, 257, 1024, 2**20  # compiled code must hold for them all
# These hand a tensor's numbers to Python, where compiled code cannot follow.
NUMBER_READS = {"item", "__bool__", "__int__", "__index__", "__float__"}
READS = {*NUMBER_READS, "tolist", "numpy", "__array__"}


class CompileError(RuntimeError):
    """The function cannot be compiled, or this machine lacks the tools."""


class OneRunError(CompileError):
    """The function takes a batched tensor for one number, so even eagerly it suits no batch."""


class RandomDrawError(RuntimeError):
    """The function drew from a generator, which its batch would have to share."""


class _Obstacle(Exception):
    """Raised from inside the function, so that its traceback shows the line."""

    def __init__(self, reason: str, kind: type[CompileError] = CompileError) -> None:
        super().__init__(reason)
        self.kind = kind


def cache_folder() -> Path:
    return Path(os.environ.get("TABRL_CACHE") or user_cache_path("tabrl"))


def stored(values: Tensor) -> Tensor:
    """The same values, which compiled code keeps in memory and does not work out at each use."""
    if values.requires_grad and torch.is_grad_enabled():
        return _Stored.apply(values)
    values = values.contiguous()
    return values.as_strided(values.shape, values.stride())


class _Stored(torch.autograd.Function):
    """Torch's own gradient of `as_strided` is a scatter."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        return stored(values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return stored(gradient)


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

        self._lines = self._record()
        self.operations = len(self._lines) - len(tensors)
        record = [*self._lines, batch_axes, OPTIONS, EDITS, _toolchain(self.device)]
        self.path = cache_folder() / f"{hashlib.sha256(repr(record).encode()).hexdigest()}.pt2"

    def _record(self, expected: list[str] | None = None) -> list[str]:
        pair = {name: self._first_run_twice(name) for name in self.tensors}
        try:
            with _Recorder(pair, expected) as recorder, _NoReads(recorder.varying):
                self.function(pair)
        except _Obstacle as error:
            raise error.kind(explained(error, str(error))) from error
        return recorder.lines

    def check_repeatable(self) -> None:
        """Raises if two calls differ, since compiled code would repeat one of them for ever."""
        try:
            self._record(self._lines)
        except CompileError:  # the first call may have filled a cache
            self._record(self._record())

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
        except CompileError:
            raise
        except Exception as error:
            raise CompileError(explained(error)) from error
        if self.device.type != "cpu":
            return partial(repeat, partial(loader.run, [*self.tensors.values()]))
        more = torch.zeros(1, dtype=torch.int64)
        more_calls = more.numpy()

        def run(tensors: Iterable[Tensor], calls: int) -> None:
            while calls:
                more_calls[0] = calls - 1
                loader.run([*tensors, more])
                calls = more_calls[0]  # 0, unless the package has no loop of its own

        return partial(self._repeat_in_blocks, run)

    def _repeat_in_blocks(self, run: Callable[[Iterable[Tensor], int], None], calls: int) -> None:
        """All the calls on one block of the batch, then on the next, so that it stays in cache."""
        size = 16 * ceil(max(self._block, BLOCK_WORK / max(calls, 1)) / 16)  # whole vectors
        if size >= self.batch:
            run(self.tensors.values(), calls)
            return
        for first in range(0, self.batch, size):
            views = [
                self._part(name, first, min(size, self.batch - first)) for name in self.tensors
            ]
            block = [view.contiguous() for view in views]
            run(block, calls)
            for view, tensor in zip(views, block, strict=True):
                if tensor is not view:
                    view.copy_(tensor)

    @cached_property
    def _block(self) -> int:
        each = sum(self._part(name, 0, 1).nbytes for name in self.batch_axes)
        return min(max(BLOCK_BYTES // each, BLOCK_RUNS[0]), BLOCK_RUNS[1])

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
        with FileLock(folder / "build.lock"), warnings.catch_warnings(), _no_collecting():
            warnings.simplefilter("ignore", FutureWarning)  # torch's own, about its internals
            if self.cached:
                return
            with tempfile.TemporaryDirectory(dir=folder) as scratch, _editing(self.device):
                package = Path(scratch, self.path.name)
                self._compile_to(package)
                package.replace(self.path)

    def _compile_to(self, package: Path) -> None:
        from torch._inductor import aot_compile, config, exc
        from torch._inductor.cpp_builder import get_cpp_compiler
        from torch._inductor.package import package_aoti

        get_cpp_compiler()  # fails at once if there is none
        known = config.get_config_copy()  # older versions of torch lack some options
        options = {name: value for name, value in OPTIONS.items() if name in known}
        try:  # trusting the compiler with the processor's instructions saves six trial builds
            files = aot_compile(*self.trace(), options=options | {"cpp.vec_isa_ok": True})
        except exc.InductorError as error:
            if not isinstance(error.inner_exception, exc.CppCompileError):
                raise
            from torch._inductor.cpu_vec_isa import valid_vec_isa_list

            valid_vec_isa_list.cache_clear()
            files = aot_compile(*self.trace(), options=options)
        package_aoti(str(package), files)  # type: ignore[arg-type]

    def trace(self) -> tuple[torch.fx.GraphModule, tuple[Tensor, ...]]:
        """The function's operations, backward passes included, with examples of their inputs."""
        from torch._dynamo.source import ConstantSource
        from torch._subclasses import FakeTensorMode
        from torch.fx.experimental import symbolic_shapes as symbolic
        from torch.fx.experimental.proxy_tensor import make_fx

        shapes, examples = symbolic.ShapeEnv(), []
        batch = shapes.create_symintnode(
            shapes.create_symbol(TYPICAL_BATCH[self.device.type], ConstantSource("batch")),
            hint=TYPICAL_BATCH[self.device.type],
        )
        with FakeTensorMode(shape_env=shapes, allow_non_fake_inputs=True):
            for name, tensor in self.tensors.items():
                axis = self.batch_axes.get(name)
                shape = [batch if n == axis else size for n, size in enumerate(tensor.shape)]
                examples.append(torch.empty(shape, dtype=tensor.dtype, device=self.device))
            if self.device.type == "cpu":  # for `cpp_edits.with_a_loop`
                examples.append(torch.empty(1, dtype=torch.int64))

        def positional(*tensors: Tensor) -> tuple[()]:
            self.function(dict(zip(self.tensors, tensors, strict=False)))
            return ()

        graph = make_fx(positional, tracing_mode="symbolic", _allow_non_fake_inputs=True)(*examples)
        for condition, origin, *_ in shapes.guards:
            if not all(
                condition.subs(dict.fromkeys(condition.free_symbols, n)) for n in SAMPLE_BATCHES
            ):
                frame = origin.framework_loc
                where = (
                    f"{frame.filename}:{frame.lineno}" if isinstance(frame, FrameSummary) else frame
                )
                raise CompileError(f"{where}: the code depends on the number of runs")
        graph.graph.eliminate_dead_code()
        graph.recompile()
        return graph, tuple(examples)


def _editing(device: torch.device) -> AbstractContextManager[object]:
    from torch._inductor.codecache import AotCodeCompiler

    build = AotCodeCompiler.compile

    def edited(graph: Any, wrapper: str, kernels: str, *more: Any, **named: Any) -> Any:
        wrapper, kernels = cpp_edits.with_a_loop(wrapper), cpp_edits.with_vector_rounding(kernels)
        return build(graph, wrapper, kernels, *more, **named)

    return patch.object(AotCodeCompiler, "compile", edited if device.type == "cpu" else build)


@contextmanager
def _no_collecting() -> Iterator[None]:
    """A build makes millions of objects that last, and the collector would visit them often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class NoDraws(TorchDispatchMode):
    """Raises `RandomDrawError` at any of torch's random operations."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # asking to skip it would import it, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Attention bears the tag even without dropout.
        if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in func.__name__:
            raise RandomDrawError(f"torch's {func.overloadpacket.__name__}")
        return func(*args, **kwargs or {})


class _Recorder(NoDraws):
    """Writes down each operation: its name, its constants, and where its tensors came from."""

    def __init__(self, inputs: Tensors, expected: list[str] | None) -> None:
        super().__init__()
        self.lines = [f"{name}{tensor.dtype}{tensor.shape}" for name, tensor in inputs.items()]
        self.expected = expected
        # Tensors are kept alive here, since a freed one's id would be reused.
        self._origins = {id(tensor): (name, tensor) for name, tensor in inputs.items()}
        self.varying = set(self._origins)  # the ids of tensors that depend on the inputs

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        number, kwargs = len(self.lines), kwargs or {}
        given = [*args, *kwargs.values()]
        line = f"{func}{[*kwargs]}{self._describe(given)}"
        if self.expected is not None and self.expected[number : number + 1] != [line]:
            raise _Obstacle("it differs from call to call, by state or random numbers of its own")
        result = super().__torch_dispatch__(func, types, args, kwargs)
        varies = not self.varying.isdisjoint(map(id, _flat(given)))
        for place, output in enumerate(_flat(result)):
            self._origins[id(output)] = (f"{number}.{place}", output)
            if varies and isinstance(output, Tensor):
                self.varying.add(id(output))
        self.lines.append(line)
        return result

    def _describe(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [*map(self._describe, given)]
        if not isinstance(given, Tensor):
            return given
        if id(given) in self._origins:
            return f"%{self._origins[id(given)][0]}"
        return f"{given.dtype}{given.shape}{given.tolist()}"  # a constant, which is baked in


def _flat(given: Any) -> list[Any]:
    """Torch's pytrees would double the time that recording takes."""
    return (
        [x for part in given for x in _flat(part)] if isinstance(given, list | tuple) else [given]
    )


class _NoReads(TorchFunctionMode):
    def __init__(self, varying: set[int]) -> None:
        super().__init__()
        self.varying = varying

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in READS and id(args[0]) in self.varying:
            kind = OneRunError if name in NUMBER_READS and args[0].numel() > 1 else CompileError
            if name == "__bool__":
                raise _Obstacle("it branches on a tensor; use torch.where", kind)
            raise _Obstacle(f"it reads a tensor into Python, by {name.strip('_')}()", kind)
        return func(*args, **kwargs or {})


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
