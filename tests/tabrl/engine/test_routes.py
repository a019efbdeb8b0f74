import subprocess
import sys
from dataclasses import dataclass, replace

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tabrl import InputError, make_env
from tabrl.learners import Constant
from tabrl.learners.named import PARTS
from tabrl.runners.configuring import choose_device, configure
from tabrl.solvers.compiling import CompileError
from tests.games import random_game, train
from tests.learners import tabular_learners

JOBS = {
    "vertices": {"env": "four-cell", "alpha": [0.1, 0.5]},
    "self-play": {"env": "four-cell", "opponent": "self", "epsilon": [0.1, 0.5]},
    "pivoting": {"env": random_game(5, 4, 2), "alpha": [0.1, 0.5]},
    "several envs": {
        "env": replace(random_game(5, 3, 1), time_limit=3),
        "learner": "q",
        "schedule": "visits",
        "num_envs": 3,
        "power": [0.6, 1],
    },
}
FAST_ROUTES = [
    ("cpu", "compiled"),
    pytest.param("cuda", "compiled", marks=pytest.mark.cuda),
    pytest.param("cuda", "cuda-graph", marks=pytest.mark.cuda),
]


@pytest.mark.parametrize(("place", "route"), FAST_ROUTES)
@pytest.mark.parametrize("job", JOBS)
def test_routes_agree_and_runs_stand_alone(job, place, route):
    keywords = JOBS[job] | {"steps": 330, "eval_every": 330, "seeds": 9}
    fast = keywords | {"device": place, "route": route}
    batch, eager = train(**fast), train(**keywords)
    assert batch.route == route
    assert_close(batch.tables, eager.tables, atol=1e-9, rtol=0)
    assert_close(batch.curves, eager.curves, atol=1e-8, rtol=0, equal_nan=True)

    last = {key: value[-1] for key, value in keywords.items() if isinstance(value, list)}
    alone = train(**fast | last | {"seeds": [8], "eval_every": 21})
    assert torch.equal(alone.q[0], batch.q[-1])
    crowd = train(**fast | last | {"seeds": [*range(100, 500), 8, *range(500, 1300)]})
    assert torch.equal(crowd.q[400], batch.q[-1])  # in a vector of a block, not in a scalar tail


def test_worker_processes_change_nothing():
    keywords = JOBS["vertices"] | {"steps": 2000, "seeds": 5, "route": "compiled"}
    whole, shared = train(**keywords, workers=1), train(**keywords, workers=3)
    assert_close(shared.tables, whole.tables, atol=0, rtol=0)
    assert_close(shared.curves, whole.curves)
    assert [run["seed"] for run in shared.runs] == [0, 1, 2, 3, 4] * 2


class _StaysOnDevice(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        assert all(x.is_meta or x.ndim == 0 for x in given), f"a stray CPU tensor in {func}"
        return func(*args, **kwargs or {})


STEPS = [
    *({"learner": name} for name in tabular_learners()),
    *({"learner": "q", kind: name} for kind in ("explorer", "schedule") for name in PARTS[kind]),
]


@pytest.mark.parametrize("env", ["four-cell", random_game(4, 5, 4)], ids=["vertices", "pivoting"])
@pytest.mark.parametrize("players", STEPS, ids=lambda players: " ".join(players.values()))
def test_a_step_never_waits_for_the_host(env, players):
    """Meta tensors have no values, so reading one back fails, as it would in a CUDA graph."""
    defaults = {"preset": None, "seat": "row", "q_curves": [], "route": "eager"}
    keywords = defaults | {"env": env, "opponent": "q", "num_envs": 2, **players}
    match = configure(keywords, [0], torch.device("cpu")).batch()
    meta = torch.device("meta")
    match.layouts = {seat: replace(own, device=meta) for seat, own in match.layouts.items()}
    match.layout = match.layouts["row"]
    tensors = {name: tensor.to(meta) for name, tensor in match.tensors.items()}
    with _StaysOnDevice():
        match.step(tensors)


def test_a_short_job_is_not_compiled(monkeypatch, tmp_path):
    monkeypatch.setenv("TABRL_CACHE", str(tmp_path))
    assert train("four-cell", steps=20, route="auto").route == "eager"
    assert not list(tmp_path.iterdir())


def test_without_a_compiler_it_runs_eagerly_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("TABRL_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    script = (
        "import tabrl, tabrl.engine.routes as routes; routes.COMPILING = 0;"
        "print(tabrl.train('four-cell', steps=20, device='cpu', progress=False).route)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "eager\n"
    (line,) = done.stderr.splitlines()
    assert "times slower" in line
    assert "C++ compiler" in line


@dataclass
class Branching(Constant):
    def step_size(self, context, changes):
        return self.alpha if changes.error.sum() > 0 else self.alpha / 2


def test_a_part_that_cannot_compile_runs_eagerly(monkeypatch, caplog):
    monkeypatch.setattr("tabrl.engine.routes.COMPILING", 0)
    keywords = {"env": "four-cell", "learner": "q", "schedule": Branching(), "steps": 10}
    assert train(**keywords, route="auto").route == "eager"
    assert "Running eagerly" in caplog.text
    with pytest.raises(CompileError):
        train(**keywords, route="compiled")


def test_routes_that_are_closed():
    with pytest.raises(InputError, match="needs a CUDA device"):
        train(make_env("four-cell"), route="cuda-graph")
    with pytest.raises(InputError, match="outside torch"):
        train("four-cell", solver="cvxpylayers", route="compiled")


@pytest.mark.parametrize(("gpus", "kind"), [(0, "cpu"), (2, "cuda")])
def test_auto_takes_a_gpu_when_there_is_one(monkeypatch, gpus, kind):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpus))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    assert choose_device("auto").type == kind
