"""Stopped runs, with real processes and real signals."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil
import pytest
import torch
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tabrl.errors import WorkerError
from tabrl.learners import Max
from tabrl.runners.cli import main
from tabrl.runners.gathering import Gatherer
from tabrl.runners.resuming import resume
from tests.games import random_game, train

JOB = {"opponent": "q", "steps": 400, "eval_every": 40, "seeds": 2, "alpha": [0.1, 0.5]}
FLAGS = "--env four-cell --opponent q --steps 400 --eval-every 40 --seeds 2 --alpha 0.1 0.5"
QUIET = "--route eager --device cpu --no-report --no-progress"


def same(first, second):
    for a, b in zip(first.batches, second.batches, strict=True):
        for one, other in ((a, b), (a.opponent or a, b.opponent or b)):
            assert_close(one.tables, other.tables, rtol=0, atol=0)
            assert_close(one.curves, other.curves, rtol=0, atol=0, equal_nan=True)
            assert one.steps.equal(other.steps)
    assert str(first.runs) == str(second.runs)


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock"}


def logged_steps(folder):
    """Straight from the files, since TensorBoard's readers hide points that are doubled."""
    return [
        event.step
        for file in folder.glob("events*")
        for event in LegacyEventFileLoader(str(file)).Load()
        if any(value.tag == "learner/q_error" for value in event.summary.value)
    ]


def reached(folder, shard=0):
    return torch.load(folder / "checkpoints" / f"shard-{shard}.pt")["reached"]


@contextmanager
def running(words, until):
    command = [sys.executable, "-m", "tabrl.runners.cli", *words.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 120
            while not until():
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def unbroken():
    return train("four-cell", **JOB)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train("four-cell", **JOB | {"steps": 130}, out=folder)
    return folder


def test_kills_at_any_moment_change_no_bit(unbroken, tmp_path):
    out, checkpoint = tmp_path / "run", tmp_path / "run" / "checkpoints" / "shard-0.pt"
    moments = [
        (f"train {FLAGS} {QUIET} --checkpoint-every 0 --out {out}", out.exists),
        (f"resume {out}", checkpoint.exists),
        (f"resume {out}", lambda: reached(out) > 200),
    ]
    for words, moment in moments:
        with running(words, until=moment) as process:
            process.kill()
    assert not (out / "result.pt").exists()
    with pytest.raises(InputError, match="tabrl resume"):
        tabrl.load(out)
    same(resume(out, progress=False), unbroken)
    assert logged_steps(out / "tensorboard" / "alpha=0.5") == [*range(40, 401, 40)]


def test_compiled_shards_that_are_killed_match_one_unbroken_process(tmp_path):
    job = {"seeds": 19, "steps": 1_500_000, "eval_every": 500_000, "route": "compiled"}
    whole, out = train("four-cell", **job, workers=1), tmp_path / "run"
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in job.items())
    words = f"train --env four-cell {QUIET} {flags} --workers 2 --checkpoint-every 0 --out {out}"
    with running(words, until=lambda: [*out.glob("checkpoints/shard-*.pt")]) as process:
        for member in (*psutil.Process(process.pid).children(), process):
            member.kill()
    assert not (out / "result.pt").exists()
    resumed = resume(out, workers=1, progress=False)
    assert_close(resumed.tables, whole.tables, rtol=0, atol=0)
    assert_close(resumed.curves, whole.curves)


@pytest.mark.parametrize(("ending", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_saves_first_and_a_second_process_is_refused(tmp_path, ending, workers):
    out = tmp_path / "run"
    words = f"train {FLAGS} {QUIET} --steps 1e7 --workers {workers} --out {out}"
    boards = [out / "tensorboard" / f"alpha={alpha}" for alpha in (0.1, 0.5)]
    with running(words, until=lambda: all(map(logged_steps, boards))) as process:
        children = psutil.Process(process.pid).children()
        with pytest.raises(InputError, match="another process"):
            resume(out)
        assert not [*out.glob("checkpoints/shard-*.pt")]
        process.send_signal(ending)
        assert process.wait(60) == 128 + ending
        assert f"tabrl resume {out}" in process.stderr.read()
    assert all(reached(out, shard) >= 40 for shard in range(workers))
    assert not any(child.is_running() for child in children)


def test_a_finished_run_is_extended(finished, unbroken, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    assert main(["resume", str(out), "--steps", "200"]) == 0
    same(resume(out, steps=400, progress=False), unbroken)
    same(tabrl.load(out), unbroken)
    assert logged_steps(out / "tensorboard" / "alpha=0.5") == [*range(40, 401, 40)]
    same(resume(out, progress=False), unbroken)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 100}, "cannot go below"),
        ({"episodes": 500}, "not counted in episodes"),
        ({"alpha": 0.3}, "unknown keyword of resume"),
    ],
)
def test_bad_changes(finished, changes, message):
    before = contents(finished)
    with pytest.raises(InputError, match=message):
        resume(finished, **changes)
    assert contents(finished) == before


def flipped(data):
    at = data.index(torch.ones(4, dtype=torch.float64).numpy().tobytes())  # in a table
    return data[:at] + b"\x01" + data[at + 1 :]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("checkpoints/shard-0.pt", lambda data: data[:-100], "shard-0.pt is damaged.*delete it"),
        ("checkpoints/shard-0.pt", flipped, "shard-0.pt is damaged"),
        ("checkpoints/inputs.pt", lambda data: b"", "inputs.pt is damaged"),
        ("config.toml", lambda data: data.replace(b"format = 2", b"format = 3"), "newer tabrl"),
        ("config.toml", lambda data: data.replace(b"gamma = 0.9", b"gamma = 0.8"), "edited"),
    ],
)
def test_damage_is_named_and_harms_nothing(finished, tmp_path, name, change, message):
    out = shutil.copytree(finished, tmp_path / "run")
    (out / name).write_bytes(change((out / name).read_bytes()))
    before = contents(out)
    with pytest.raises(InputError, match=message):
        resume(out, steps=400)
    assert contents(out) == before


def test_a_full_disk_keeps_the_last_checkpoint(finished, unbroken, tmp_path, capsys):
    out = shutil.copytree(finished, tmp_path / "run")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*shard-0\.pt"):
            resume(out, steps=400, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (reached(out), tabrl.load(out).steps[-1]) == (130, 130)
    assert not [*out.rglob("*.part")]
    same(resume(out, progress=False), unbroken)


def test_arrays_are_copied_in(tmp_path):
    game, policy = random_game(4, 2, 3), torch.rand(2, 4, 3, dtype=torch.float64).softmax(-1)
    keywords = {"opponent": policy, "seeds": 2, "eval_every": 10, "q_curves": [1]}
    train(game, "q", **keywords, steps=20, out=tmp_path / "run")
    longer = train(game, "q", **keywords, steps=40)
    assert_close(resume(tmp_path / "run", steps=40, progress=False).tables, longer.tables)
    words = ["run", str(tmp_path / "run" / "config.toml"), "--out", str(tmp_path / "again")]
    assert main(words) == 0
    assert_close(tabrl.load(tmp_path / "again").q, longer.q)


@pytest.mark.parametrize("length", ["steps", "episodes"])
def test_a_stepped_env_is_replayed(tmp_path, length):
    pytest.importorskip("gymnasium")
    keywords = {"sets": [3, [-1, 1], 3, [-1, 1]], "seeds": 2, "num_envs": 2, "eval_every": 4}
    short, long = (22, 90) if length == "steps" else (2, 5)
    train("CartPole-v1", "ucb-fuzzy-q", **keywords, **{length: short}, out=tmp_path)
    expected = train("CartPole-v1", "ucb-fuzzy-q", **keywords, **{length: long})
    same(resume(tmp_path, **{length: long}, progress=False), expected)


def test_ms_pacman_is_replayed(tmp_path):
    pytest.importorskip("ale_py")
    keywords = {"env": "ms-pacman", "learner": "ucb-fuzzy-q", "eval_every": 10}
    keywords |= {"env.macro_steps": 16, "epsilon": 1}
    train(**keywords, steps=60, out=tmp_path, report=False)
    expected = train(**keywords, steps=70)
    assert expected.curves["mean_return"][0, 5] > 0  # the stop comes after the first game
    same(resume(tmp_path, steps=70, progress=False), expected)


def test_an_env_that_ignores_its_seed_is_pointed_out(tmp_path, caplog):
    gymnasium = pytest.importorskip("gymnasium")

    class Unseeded(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset()

    def job(steps):
        env = lambda: Unseeded(gymnasium.make("MountainCar-v0"))  # noqa: E731
        return train(env, "ucb-fuzzy-q", steps=steps, out=tmp_path, resume=True)

    job(5)
    assert job(9).steps[-1] == 9
    assert "did not repeat" in caplog.text


BACKUP = """from dataclasses import dataclass
from pathlib import Path
from tabrl.learners import Max
import beside_the_backup

@dataclass
class Mine(Max):
    risk: float = 0.0

    def value(self, view):
        return super().value(view) * beside_the_backup.SHARE

    def check(self, context):
        here = Path(__file__).parent
        with (here / "checks").open("a") as file:
            print(float(self.risk.max()), file=file)
        if self.risk.any() and context.clock[0] > 10 and (here / "fault").exists():
            exec((here / "fault").read_text())
"""


@pytest.fixture
def users_job(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(BACKUP)
    (tmp_path / "beside_the_backup.py").write_text("SHARE = 0.5")
    monkeypatch.delitem(sys.modules, "beside_the_backup", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.chdir(tmp_path)
    keywords = {"backup": "mine.py:Mine", "risk": [0, 1], "steps": 30, "eval_every": 10}
    return {"env": "four-cell", "learner": "q", "seeds": 2, **keywords}


@pytest.mark.parametrize("name", ["mine.py", "beside_the_backup.py"])
def test_changed_code_is_refused_unread(users_job, tmp_path, monkeypatch, name):
    train(**users_job, out="run")
    expected = train(**users_job | {"steps": 50})
    monkeypatch.chdir(tmp_path / "run")
    same(resume(".", steps=50, progress=False), expected)
    (tmp_path / name).write_text("raise SystemExit")
    with pytest.raises(InputError, match=f"{name} has changed"):
        resume(".")


def test_objects_resume_through_the_same_call(tmp_path):
    @dataclass
    class Mine(Max):
        def value(self, view):
            return super().value(view) / 2

    mine, job = Mine(), {"env": "four-cell", "learner": "q", "out": tmp_path, "resume": True}
    train(**job, backup=mine, steps=20, eval_every=10)
    with pytest.raises(InputError, match="resume=True"):
        resume(tmp_path)
    with pytest.raises(InputError, match="another gamma"):
        train(**job, backup=mine, steps=40, gamma=0.5)
    expected = train("four-cell", "q", backup=mine, steps=40, eval_every=10)
    same(train(**job, backup=mine, steps=40), expected)

    with pytest.raises(InputError, match="another env"):
        train(**job | {"env": random_game(12, 3, 3)}, backup=mine, steps=40)


def test_an_edited_class_is_refused(users_job, tmp_path):
    for name, source in (("first", BACKUP), ("second", BACKUP.replace("(view) *", "(view) +"))):
        (tmp_path / f"{name}.py").write_text(source)
    train(**users_job | {"backup": import_module("first").Mine()}, out="run")
    with pytest.raises(InputError, match="<Mine> has changed"):
        train(**users_job | {"backup": import_module("second").Mine()}, out="run", resume=True)


@pytest.mark.parametrize("cluster", [None, "local"])
def test_a_failed_shard_is_named_and_redone_alone(users_job, tmp_path, cluster):
    if cluster:
        pytest.importorskip("submitit")
    expected = train(**users_job)
    (tmp_path / "fault").write_text("raise OSError('the node broke')")
    with pytest.raises(WorkerError, match=r"shard 1 \(runs 2 to 3\) failed.*the node broke"):
        train(**users_job, workers=2, cluster=cluster, out="run")
    for name in ("fault", "checks"):
        (tmp_path / name).unlink()
    result = resume("run", cluster=None, progress=False)
    assert {*(tmp_path / "checks").read_text().split()} == {"1.0"}
    assert result.q.equal(expected.q)
    assert_close(result.curves, expected.curves, equal_nan=True)


def test_a_pre_empted_job_goes_on_from_its_checkpoint(users_job, tmp_path):
    pytest.importorskip("submitit")
    expected = train(**users_job)
    (tmp_path / "checks").unlink()
    (tmp_path / "fault").write_text(
        "import signal; (here / 'fault').unlink(); signal.raise_signal(signal.SIGUSR2)"
    )
    same(train(**users_job, cluster="local", out="run"), expected)
    assert "preempted" in "".join(log.read_text() for log in Path("run/cluster").glob("*.err"))
    assert len((tmp_path / "checks").read_text().split()) == 3  # no point was measured twice


def test_bad_cluster_options_make_no_folder(tmp_path):
    pytest.importorskip("submitit")
    with pytest.raises(InputError, match="partishun"):
        train("four-cell", cluster="local", out=tmp_path / "run", **{"cluster.partishun": "a"})
    assert not [*tmp_path.iterdir()]


def test_greedy_returns_are_added_and_kept(tmp_path):
    job = {"env": "four-cell", "steps": 20, "seeds": 2}
    train(**job, out=tmp_path)
    with pytest.raises(InputError, match="resume DIR --rank-by greedy_return"):
        tabrl.rank(tabrl.load(tmp_path), "greedy_return")
    added = resume(tmp_path, progress=False, rank_by="greedy_return")
    assert added.runs == train(**job, rank_by="greedy_return").runs
    assert resume(tmp_path, progress=False, rank_by="exploitability").runs == added.runs


def test_a_pilot_that_is_extended_thins_its_points(tmp_path):
    train("four-cell", "q", steps=10, metrics=["mean_return"], out=tmp_path)
    resume(tmp_path, steps=150, progress=False)
    points = resume(tmp_path, steps=300, progress=False).steps.tolist()
    assert points == [*range(1, 100), *range(100, 200, 2), *range(200, 301, 4)]


def test_a_length_that_tells_batches_apart_stays(tmp_path):
    train("four-cell", batches=[{"steps": 1}, {"steps": 2}], out=tmp_path)
    with pytest.raises(InputError, match="batches differ in steps"):
        resume(tmp_path, steps=3)


def test_a_run_that_is_too_long_is_cut_short(tmp_path, monkeypatch):
    job, add = {"env": "four-cell", "seeds": 2, "eval_every": 20}, Gatherer.add

    def interrupted(gatherer, runs, report):
        add(gatherer, runs, report)
        if gatherer.filled.min() == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Gatherer, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(**job, steps=10**6, out=tmp_path)
    with pytest.raises(InputError, match="cannot go below 41"):
        resume(tmp_path, steps=40)
    same(resume(tmp_path, steps=41, progress=False), train(**job, steps=41))


def test_format_2_still_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format2", tmp_path / "run")
    saved = tabrl.load(folder)
    assert [batch.q.shape for batch in saved.batches] == [(2, 12, 3, 3), (2, 12, 3)]
    resumed = resume(folder, steps=60, progress=False)
    for old, new in zip(
        resumed.batches, train(**saved.config | {"steps": 60}).batches, strict=True
    ):
        assert_close((old.tables, old.curves), (new.tables, new.curves), equal_nan=True)
