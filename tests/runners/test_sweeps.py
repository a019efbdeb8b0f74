import csv
import json

import numpy as np
import pytest
import torch
from scipy import stats

import tabrl
from tabrl import InputError
from tabrl.runners import resources
from tabrl.runners.cli import main
from tabrl.runners.folder import manifest_of
from tests.games import one_state, random_game, train

SHORT = {"steps": 20, "eval_every": 20, "seeds": 2}


def column(result, key):
    return [run.get(key) for run in result.runs]


@pytest.fixture(scope="module")
def structural(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    keywords = {"opponent": ["random", "self"], "alpha": [0.1, 0.5], "opponent.epsilon": 1}
    return folder, train("four-cell", ["minimax-q", "q"], **keywords, **SHORT, out=folder)


def test_each_structure_is_a_batch_that_equals_its_own_experiment(structural):
    _, result = structural
    assert column(result, "learner") == ["minimax-q"] * 8 + ["q"] * 8
    assert column(result, "opponent") == (["random"] * 4 + ["self"] * 4) * 2
    alone = train(
        "four-cell", "q", opponent="self", alpha=[0.1, 0.5], **SHORT, **{"opponent.epsilon": 1}
    )
    assert result.batches[3].q.equal(alone.q)
    assert result.curves["exploitability"][12:].equal(alone.curves["exploitability"])
    assert alone.batches == [alone]
    with pytest.raises(AttributeError, match=r"result\.batches"):
        result.q  # noqa: B018


def test_batches_are_saved_evaluated_and_run_again(structural, tmp_path):
    folder, result = structural
    loaded = tabrl.load(folder)
    assert str(loaded.runs) == str(result.runs)
    assert tabrl.evaluate(loaded, 5)[12:] == tabrl.evaluate(result.batches[3], 5)
    assert main(["run", str(folder / "config.toml"), "--out", str(tmp_path / "again")]) == 0
    for again in (train(**loaded.config), tabrl.load(tmp_path / "again")):
        assert all(a.q.equal(b.q) for a, b in zip(again.batches, result.batches, strict=True))
    names = {path.name for path in (folder / "tensorboard").iterdir()}
    assert len(names) == 8
    assert "learner=q,opponent=self,alpha=0.5" in names


def test_act_reaches_the_right_batch():
    games = [one_state([[1], [0]]), one_state([[0], [1]])]
    result = train(games, "q", steps=50, epsilon=1)
    assert [result.act(0, run) for run in (0, 1)] == [0, 1]
    assert column(result, "env") == ["MarkovGame 1", "MarkovGame 2"]


def test_a_setting_goes_only_to_the_learners_that_have_it():
    result = train("four-cell", ["q", "minimax-q"], solver=["auto", "exact"], **SHORT)
    assert column(result, "solver")[::2] == [None, "auto", "exact"]


def test_listed_settings_share_a_batch_where_they_can():
    settings = [{"learner": "q", "alpha": 0.2}, {"env.draw": 0.5}, {"learner": "q", "alpha": 0.3}]
    result = train("four-cell", settings=settings, **SHORT)
    assert [column(batch, "alpha")[::2] for batch in result.batches] == [[0.2, 0.3], [0.1]]
    assert column(result, "env.draw")[::2] == [None, None, 0.5]


def test_an_envs_numbers_sweep_but_tuples_and_other_lists_do_not(tmp_path):
    def paying(rewards):
        return one_state([[float(reward)] for reward in np.atleast_1d(rewards)])

    for rewards, shapes in (([1, 2], [1, 1]), ((1, 2), [2]), (["1", "2"], [2])):
        result = train(paying, "q", steps=1, **{"env.rewards": rewards})
        assert [batch.q.shape[-1] for batch in result.batches] == shapes


def test_random_search():
    ranges = {"alpha": "log-uniform:1e-4:1", "epsilon": "uniform:0.2:0.4"}
    result = train("four-cell", steps=1, samples=400, metrics=[], **ranges)
    alphas, epsilons = column(result, "alpha"), column(result, "epsilon")
    assert stats.kstest(alphas, stats.loguniform(1e-4, 1).cdf).pvalue > 0.01
    assert stats.kstest(epsilons, stats.uniform(0.2, 0.2).cdf).pvalue > 0.01
    assert stats.spearmanr(alphas, epsilons).pvalue > 0.01
    fewer = train("four-cell", steps=1, samples=3, alpha=ranges["alpha"])
    assert column(fewer, "alpha") == alphas[:3] == column(train(**fewer.config), "alpha")
    other = train("four-cell", steps=1, samples=3, sample_seed=1, alpha=ranges["alpha"])
    assert column(other, "alpha") != alphas[:3]


def test_a_batch_too_large_for_the_memory_is_split(monkeypatch, tmp_path):
    game, keywords = random_game(300, 2, 1), {"steps": 30, "seeds": 8, "metrics": [], "alpha": 0.5}
    whole = train(game, "q", **keywords)
    memory = resources.psutil.virtual_memory()._replace(available=300_000)
    monkeypatch.setattr(resources.psutil, "virtual_memory", lambda: memory)
    assert train(game, "q", **keywords, out=tmp_path).q.equal(whole.q)
    assert len(manifest_of(tmp_path).about.shards) > 1
    with pytest.raises(InputError, match=r"80 runs need about 0\.00\d+ GB of memory"):
        train(game, "q", **keywords | {"seeds": 80})


def test_too_little_disk_is_refused_at_once(monkeypatch, tmp_path):
    usage = resources.shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(resources.shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InputError, match="GB of disk"):
        train("four-cell", steps=1, out=tmp_path / "run")
    assert not [*tmp_path.iterdir()]


def test_a_users_text_is_no_formula_in_the_table(tmp_path):
    def game(name):
        return one_state([[1]])

    settings = [{"env.name": "=1+1"}, {"env.name": "../b"}]
    train(game, "q", steps=1, settings=settings, out=tmp_path / "run")
    with (tmp_path / "run" / "results.csv").open() as file:
        assert [row["env.name"] for row in csv.DictReader(file)] == ["'=1+1", "../b"]
    assert len([*(tmp_path / "run" / "tensorboard").iterdir()]) == 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"alpha": "uniform:0:1"}, "samples must say"),
        ({"samples": 3}, "needs a range"),
        ({"alpha": "log-uniform:0:1", "samples": 3}, "0 < LOW < HIGH"),
        ({"alpha": "uniform:a:1", "samples": 3}, "each end of alpha"),
        ({"alpah": "uniform:0:1", "samples": 3}, "did you mean 'alpha'"),
        ({"learner": []}, "at least one value"),
        ({"learner": ["q", "minimax-q"], "epsilom": 1}, "did you mean 'epsilon'"),
        ({"learner": ["q", "sarsa"], "settings": [{"learner": "q"}]}, "cannot also be a list"),
        ({"settings": [{"seeds": 2}]}, "whole experiment"),
        ({"env.draw": [n / 2000 for n in range(2000)]}, "1,000 batches"),
        ({"cluster": "local"}, "needs a folder"),
    ],
)
def test_bad_sweeps(keywords, message):
    with pytest.raises(InputError, match=message):
        train("four-cell", steps=1, **keywords)


SWEEP = """learner = ["q", "minimax-q"]
Steps = 20
eval-every = 10
route = "eager"
device = "cpu"
report = false
alpha = [0.1, 0.5]

[env]
name = "rules.py:game"
prize = 3
"""
RULES = "from tests.games import one_state\ndef game(prize): return one_state([[prize]])"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_sweep_file(tmp_path, capsys, encoding):
    (tmp_path / "rules.py").write_text(RULES)
    (tmp_path / "s.toml").write_text("# café\n" + SWEEP, encoding, newline="\r\n")
    words = ["run", str(tmp_path / "s.toml"), "--seeds", "2", "--out", str(tmp_path / "run")]
    assert main([*words, "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [(run["learner"], run["alpha"], run["mean_return"]) for run in runs[::2]] == [
        (learner, alpha, 3) for learner in ("q", "minimax-q") for alpha in (0.1, 0.5)
    ]
    assert tabrl.load(tmp_path / "run").steps.equal(torch.tensor([10, 20]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('env = "four-cell"\nepsilom = 1', "did you mean 'epsilon'"),
        ('env = "four-cell"\nsed = 1', "did you mean 'seeds'"),
        ('envs = "four-cell"', "did you mean 'env'"),
        ('env = "four-cell"\nenv.draw = 0.1', 'as in "env.draw"'),
        ('env = "four-cell"\nalpha = 0,1', "line 2"),
        ('env = "four-cell"\nalpha = 0.1\nAlpha = 0.2', "alpha twice"),
        ("", "env is needed"),
    ],
)
def test_bad_sweep_files(tmp_path, capsys, text, message):
    (tmp_path / "s.toml").write_text(text)
    assert main(["run", str(tmp_path / "s.toml"), "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_sweep_over_numpys_numbers_loads_again(tmp_path, kind):
    train("four-cell", steps=1, out=tmp_path, **{"env.draw": kind(np.linspace(0, 0.5, 2))})
    assert column(tabrl.load(tmp_path), "env.draw") == [0, 0.5]


def test_an_entrys_schedule_does_not_depend_on_its_neighbours():
    entries, job = (
        [{"alpha": 0.9}, {"settle": 1}, {"epsilon": 1}],
        (one_state([[1], [2]], done=False), "q"),
    )
    together = train(*job, settings=entries, steps=60)
    for q, entry in zip(together.q, entries, strict=True):
        assert q.equal(train(*job, steps=60, **entry).q[0])


def test_a_flag_never_loses_to_a_file_in_silence(tmp_path, capsys):
    file, out = tmp_path / "sweep.toml", tmp_path / "run"
    file.write_text('env = "four-cell"\n[[batches]]\nsteps = 9\n[[batches.settings]]\ngamma = 0.5')
    command = ["run", str(file), "--out", str(out), "--route", "eager", "--no-report"]
    assert main([*command, "--gamma", "0.9"]) == 2
    assert "gives gamma in its settings" in capsys.readouterr().err
    assert main([*command, "--steps", "2", "--env.draw", ".5"]) == 0
    assert tabrl.load(out).steps[-1] == 2
