"""Making many calls of a compiled step without leaving its machine code.

Each call through Inductor's wrapper allocates every temporary anew, at 0.2 µs each, which is most
of the cost of a small batch. Where the wrapper does nothing else but call one kernel, that call is
put in a loop, which goes on until the function has counted its last input down to 0.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

KERNEL_CALL = re.compile(r"^ +(cpp_fused\w*)\((.*)\);$", re.MULTILINE)
LOOP = (
    "[](const int64_t* left, auto... given) {{ do \\1(given...); while (*left > 0); }}"
    "((int64_t*)({counter}.data_ptr()), \\2);"
)


@contextmanager
def looping_wrappers() -> Iterator[None]:
    from torch._inductor.codecache import AotCodeCompiler

    build = AotCodeCompiler.compile

    def build_with_loop(graph: Any, wrapper: str, *rest: Any, **keywords: Any) -> Any:
        calls_torch = any(node.is_extern() for node in graph.scheduler.nodes)
        if graph.device_type == "cpu" and not calls_torch:
            counter = [*graph.graph_inputs][-1]
            looped, kernels = KERNEL_CALL.subn(LOOP.format(counter=counter), wrapper)
            wrapper = looped if kernels == 1 else wrapper
        return build(graph, wrapper, *rest, **keywords)

    with patch.object(AotCodeCompiler, "compile", build_with_loop):
        yield
