import pytest
import torch

from tabrl.solvers import compiling, cpp_edits
from tabrl.solvers.compiling import Kernel


def tensors(runs=5, width=3, dtype=torch.float64):
    total = torch.arange(width * runs, dtype=dtype).view(width, runs)
    return {"total": total, "step": torch.ones(width, 1, dtype=dtype)}


def kernel(function, **sizes):
    return Kernel(function, tensors(**sizes), {"total": 1})


def adding(constant):
    def function(t):
        t["total"] += t["step"] * constant

    return function


def test_the_key_changes_with_all_that_shapes_the_code(monkeypatch):
    def swapped(t):
        t["total"].copy_(t["step"] * 2 - t["total"])

    def unswapped(t):
        t["total"].copy_(t["total"] - t["step"] * 2)

    paths = [
        kernel(adding(2)).path,
        kernel(adding(2.0000001)).path,
        kernel(adding(torch.tensor([[1.0], [2.0], [3.0]]))).path,
        kernel(adding(torch.tensor([[1.0], [2.0], [4.0]]))).path,
        kernel(adding(2), width=4).path,
        kernel(adding(2), dtype=torch.float32).path,
        kernel(swapped).path,
        kernel(unswapped).path,
    ]
    monkeypatch.setitem(compiling.OPTIONS, "cpp.threads", 2)
    paths.append(kernel(adding(2)).path)
    monkeypatch.setattr(torch, "__version__", "0.0")
    paths.append(kernel(adding(2)).path)
    assert len(set(paths)) == len(paths)


def test_the_key_ignores_the_batch_and_leaves_it_alone():
    large = kernel(adding(2), runs=900)
    assert large.path == kernel(adding(2), runs=1).path
    assert torch.equal(large.tensors["total"], tensors(runs=900)["total"])


def test_tensors_that_would_be_misread_are_refused():
    with pytest.raises(ValueError, match="contiguous"):
        Kernel(adding(1), tensors() | {"total": torch.zeros(1, 1).expand(3, 5)}, {"total": 1})
    with pytest.raises(ValueError, match="batch size"):
        Kernel(adding(1), tensors(), {"total": 1, "step": 1})


def test_a_damaged_package_is_rebuilt_and_serves_any_batch(monkeypatch, tmp_path):
    monkeypatch.setenv("TABRL_CACHE", str(tmp_path))
    kernel(adding(2)).path.write_bytes(b"cut short")
    for runs in (1, 37, 2500):  # the last runs in blocks
        compiled = kernel(adding(2), runs=runs)
        compiled.load()(3)
        assert torch.equal(compiled.tensors["total"], tensors(runs)["total"] + 6)
    assert len(list(tmp_path.glob("*.pt2"))) == 1
    more_calls = torch.tensor([3])
    compiled._open().run([*compiled.tensors.values(), more_calls])
    assert more_calls.item() == 0  # one entry into the machine code made all the calls
    assert torch.equal(compiled.tensors["total"], tensors(runs)["total"] + 14)


@pytest.mark.slow
def test_a_function_that_calls_back_into_torch_is_repeated_whole():
    def sorting(t):
        t["total"].copy_((t["step"] - 2 * t["total"]).sort(0).values)

    compiled, expected = kernel(sorting), tensors()
    compiled.load()(3)
    for _ in range(3):
        sorting(expected)
    assert torch.equal(compiled.tensors["total"], expected["total"])


@pytest.mark.slow
def test_runs_outside_a_vector_round_as_those_inside():
    pairs = "atan2", "hypot", "pow"
    names = sorted({*cpp_edits.INEXACT, "sigmoid", "erfinv", "rsqrt"} - {*pairs})

    def functions(t):
        x = t["x"]
        ones = [getattr(torch, name)(x + (name == "acosh")) for name in names]
        t["y"].copy_(torch.stack([*ones, *(getattr(x, name)(1 - x) for name in pairs)]))

    x = torch.rand(320, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    found = []
    for part in (x, *x.split(15)):
        own = {"x": part.clone(), "y": x.new_zeros(len(names) + 3, len(part))}
        Kernel(functions, own, {"x": 0, "y": 1}).load()(1)
        found.append(own["y"])
    differ = (found[0] != torch.cat(found[1:], 1)).any(1)
    assert not [name for name, bad in zip([*names, *pairs], differ, strict=True) if bad]
