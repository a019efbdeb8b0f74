"""What a user's own code gets: the examples, and the guards round compiling and randomness."""

import random
import runpy
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tabrl.engine import routes
from tabrl.learners import Backup, Explorer, Max, best_actions
from tabrl.solvers.compiling import CompileError, Kernel
from tests.games import one_state, tensor, train
from tests.test_docs import ROOT, blocks

EXAMPLES = ROOT / "examples"


def example(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 60
    return runpy.run_path(str(EXAMPLES / name))


def test_the_new_backup():
    new = example("new_backup.py")
    assert len(new["main"](steps=20).runs) == 24
    rewards, omega = tensor([1, 0, 0.5]), tensor([[0.1], [50]])
    game = one_state(rewards[:, None].tolist(), done=False)
    options = {"alpha": 1, "epsilon": 1, "gamma": 0.5, "steps": 1200, "num_envs": 24}
    result = train(game, "q", backup=new["Mellowmax"], omega=[0.1, 50], **options)
    mellow = (omega * rewards).exp().mean(1, keepdim=True).log() / omega
    assert_close(result.q[:, 0], rewards + mellow)


def test_hidden_rewards_are_recovered():
    hidden = example("hidden_rewards.py")
    assert_close(hidden["main"](), hidden["HIDDEN"], atol=0.03, rtol=0)


def test_the_game_becomes_fair():
    fair = example("fair_game.py")
    toll = fair["main"]()
    assert fair["advantage"](toll - 1e-4) > 0 > fair["advantage"](toll + 1e-4)


def test_the_loop_by_hand_learns():
    assert example("own_loop.py")["main"](steps=100) < 0.1


def test_the_soccer_network_tells_all_states_apart_and_leaves_its_features_alone():
    soccer = example("soccer_network.py")
    game, options = soccer["GAME"], soccer["OPTIONS"]
    assert len(torch.stack([*map(soccer["features"], game.states)]).unique(dim=0)) == 760
    result = train(game, "gradient-minimax-q", steps=1, metrics=[], **options)
    assert result.q.shape == (1, 760, 5, 5)
    assert "network.0.weight" not in result.tables
    assert "network.1.weight" in result.tables


DOCUMENTED = {
    "Hopeful": ("backup", "hope", {}),
    "Restless": ("explorer", "noise", {}),
    "Harmonic": ("schedule", "halved_at", {}),
    "Lenient": ("update", "leniency", {}),
    "Grid": ("encoder", "alpha", {"env": "MountainCar-v0", "learner": "q"}),
    "Myopic": ("learner", "rate", {}),
    "ActorCritic": ("learner", "lr", {}),
}


@pytest.fixture
def documented(tmp_path):
    """The docs' classes, in a file of the user's."""
    pages = (ROOT / "docs" / name for name in ("extending.md", "gradients.md"))
    file = tmp_path / "mine.py"
    file.write_text("\n".join(code for page in pages for code in blocks(page) if "class " in code))
    return file


def job(name, file):
    kind, setting, more = DOCUMENTED[name]
    keywords = {"env": "four-cell", "learner": "minimax-q", "metrics": [], "eval_every": 10}
    return keywords | more | {kind: f"{file}:{name}", setting: [0.25, 0.75], "seeds": 2}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docs_classes_sweep_and_resume(name, documented, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("TABRL_CACHE", str(tmp_path / "cache"))  # or "auto" may find a built step
    keywords, folder = job(name, documented), tmp_path / "run"
    whole = train(**keywords, steps=30)
    train(**keywords, steps=10, out=folder, route="auto")
    assert not caplog.messages  # nothing stands in the way of compiling
    resumed = tabrl.resume(folder, steps=30, progress=False)
    assert_close(resumed.tables, whole.tables, atol=0, rtol=0)
    assert any(not torch.equal(table[0], table[2]) for table in whole.tables.values())


@pytest.mark.slow
@pytest.mark.parametrize("names", ["Hopeful Restless Harmonic Lenient", "ActorCritic"])
def test_the_docs_classes_compile(names, documented):
    keywords = {key: x for name in names.split() for key, x in job(name, documented).items()}
    fast, eager = (train(**keywords, steps=50, route=route) for route in ("compiled", "eager"))
    assert_close(fast.tables, eager.tables, atol=1e-7, rtol=0)


def backup_with(function):
    class Own(Backup):
        def value(self, view):
            return function(view.q.amax(0))

    return dataclass(Own)()


def place(function):
    return f"{__file__}:{function.__code__.co_firstlineno}: "


generator = np.random.default_rng(0)
OBSTACLES = {
    "branches on a tensor": lambda best: best if best.sum() > 0 else -best,
    "by item": lambda best: best * best[0, 0].item(),
    "by tolist": lambda best: best if best.tolist() else -best,
    "by numpy": lambda best: torch.from_numpy(best.numpy()),
    "differs from call to call": lambda best: best + generator.normal(),
    "depends on the number of runs": lambda best: best / len(best[0]),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_code_that_cannot_compile_runs_eagerly_and_says_where_and_why(reason, monkeypatch, caplog):
    monkeypatch.setattr(routes, "COMPILING", 0)
    keywords = {"env": one_state([[1], [2]]), "learner": "q", "steps": 2}
    assert train(**keywords, backup=backup_with(OBSTACLES[reason]), route="auto").route == "eager"
    (line,) = (record.message for record in caplog.records if record.name == "tabrl")
    assert place(OBSTACLES[reason]) in line
    assert reason in line
    assert "\n" not in line


def test_a_reduction_over_the_runs_is_pointed_out(caplog):
    def centred(best):
        return best - best.mean()

    train("four-cell", "q", backup=backup_with(lambda x: x - x.mean(0)), steps=1, route="auto")
    assert not caplog.messages
    train("four-cell", "q", backup=backup_with(centred), steps=1, route="auto")
    (line,) = caplog.messages
    assert f"{__file__}:{centred.__code__.co_firstlineno + 1}: mean() seems to mix" in line


def test_a_setting_in_a_python_branch_is_explained():
    @dataclass
    class Branching(Max):
        caution: float = 0.5

        def value(self, view):
            return super().value(view) * (0.5 if self.caution > 0 else 1)

    with pytest.raises(CompileError, match=r"test_extending.py:\d+: it branches on a tensor"):
        train("four-cell", "q", backup=Branching(), steps=1, route="compiled")


def test_an_edit_finds_no_stale_step(tmp_path, monkeypatch):
    paths, file = [], tmp_path / "mine.py"
    monkeypatch.setattr(Kernel, "check_repeatable", lambda kernel: paths.append(kernel.path))
    for share in (0.5, 0.6, 0.5):
        file.write_text(
            "from dataclasses import dataclass\nfrom tabrl.learners import Backup\n"
            f"def helper(x): return {share} * x\n"
            "@dataclass\nclass Mine(Backup):\n"
            "    def value(self, view): return helper(view.q.amax(0))"
        )
        train("four-cell", "q", backup=f"{file}:Mine", steps=1, route="auto")
    assert paths[0] == paths[2] != paths[1]


own_generator = torch.Generator()
DRAWS = {
    "rand_like": lambda best: best + torch.rand_like(best),
    "randn": lambda best: best + torch.randn(1, generator=own_generator),
}


@pytest.mark.parametrize("route", ["auto", "eager", "compiled"])
@pytest.mark.parametrize("name", DRAWS)
def test_torchs_draws_are_refused_with_their_line(name, route):
    with pytest.raises(InputError, match=f"torch's {name}.*use context.uniform") as refusal:
        train("four-cell", "q", backup=backup_with(DRAWS[name]), steps=5, route=route)
    assert place(DRAWS[name]) in str(refusal.value)


@pytest.mark.parametrize("draw", [random.random, np.random.rand])
def test_other_global_generators_never_pass_in_silence(draw, caplog):
    seldom = backup_with(lambda best: -best if draw() < 1e-9 else best)
    with pytest.raises(InputError, match=r"a step draws from .*random"):
        train("four-cell", "q", backup=seldom, steps=10, route="auto")
    train("four-cell", "q", backup=seldom, steps=10, route="eager")
    (line,) = caplog.messages
    assert "seem to draw from" in line


def test_a_random_start_must_come_from_the_seed():
    class Scattered(Max):
        def init(self, sizes):
            return {"noise": sizes.layout.table(3, fill=torch.rand(sizes.layout.runs))}

    with pytest.raises(InputError, match=r"init draws from torch's generator.*by_seed"):
        train("four-cell", "q", backup=Scattered(), steps=1)


def test_draws_from_the_stream_keep_a_run_to_itself():
    @dataclass
    class Noisy(Explorer):
        noise: float = 1.0

        def probabilities(self, view):
            noise = self.noise * view.context.normal("noise", len(view.q))
            return best_actions(view.q + noise, view.legal)

    keywords = {"env": "four-cell", "learner": "q", "explorer": Noisy(), "steps": 40}
    many, alone = train(**keywords, noise=[0.1, 2], seeds=3), train(**keywords, noise=2, seeds=[2])
    assert_close(alone.q[0], many.q[-1])
    assert not torch.equal(many.q[2], many.q[-1])


def test_a_forgotten_decorator_is_named():
    class Forgot(Max):
        caution: float = 0.5

    with pytest.raises(InputError, match="Forgot must be a @dataclass"):
        tabrl.train("four-cell", "q", backup=Forgot(), caution=[0, 1])


def test_a_branch_on_a_setting_is_refused_for_several_runs():
    branching = backup_with(lambda best: best if best[0] > 0 else -best)
    with pytest.raises(InputError, match=r"several runs.*test_extending.py:\d+: it branches"):
        train("four-cell", "q", backup=branching, steps=1, seeds=2, route="auto")


def test_a_softmax_over_the_runs_is_pointed_out(caplog):
    train("four-cell", "q", backup=backup_with(lambda x: x.softmax(-1)), steps=1, route="auto")
    assert "softmax() seems to mix" in caplog.text


@pytest.mark.parametrize("seat", ["row", "col"])
def test_an_illegal_action_is_an_error(seat):
    @dataclass
    class Careless(Explorer):
        def probabilities(self, view):
            return torch.ones_like(view.q)

    game = one_state(np.eye(40).tolist(), **{f"legal_{seat}": np.arange(40)[None] != 35})
    assert train(game, "q", seat=seat, steps=99, metrics=[]).q[0, 0, 35] == 0
    with pytest.raises(InputError, match=f"the {seat} player took an illegal action"):
        train(game, "q", seat=seat, explorer=Careless(), steps=99, seeds=9, metrics=[])


def test_a_number_derived_too_early_is_refused():
    @dataclass
    class Derived(Max):
        heat: float = 1.0
        other: float = 1.0

        def __post_init__(self):
            self.cold = 1 / self.heat

    assert len(train("four-cell", "q", backup=Derived, other=[1, 2], steps=1).runs) == 2
    with pytest.raises(InputError, match="make cold a property"):
        train("four-cell", "q", backup=Derived, heat=[1, 2], steps=1)


def test_a_field_may_have_the_name_of_a_keyword():
    @dataclass
    class Scaled(Max):
        steps: float = 1.0

        def value(self, view):
            return torch.ones_like(view.q[0]) * self.steps

    keywords = {"backup": Scaled, "backup.steps": [2, 3], "alpha": 1, "gamma": 1, "metrics": []}
    result = train(one_state([[0]], done=False), "q", steps=1, **keywords)
    assert result.q.flatten().tolist() == [2, 3]


def test_a_saved_learner_of_ones_own_plays_by_its_table(documented, tmp_path):
    result = train("Blackjack-v1", f"{documented}:Myopic", steps=30, out=tmp_path / "run")
    assert tabrl.evaluate(tabrl.load(tmp_path / "run"), 5) == tabrl.evaluate(result, 5)
