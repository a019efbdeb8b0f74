import re
from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import tabrl
from tabrl import InputError
from tabrl.runners import statistics
from tabrl.runners.cli import main
from tabrl.runners.ranking import rank
from tabrl.runners.report.figures import heat_map
from tabrl.runners.report.policy import policy_figure
from tabrl.runners.tables import verdict
from tests.games import one_state, tensor, train


def made_up(metric="exploitability", **samples):
    """A result whose settings are named by `kind`, with these final values."""
    runs = [
        {"seed": seed, "kind": kind, metric: float(value)}
        for kind, values in samples.items()
        for seed, value in enumerate(values)
    ]
    return tabrl.Result(runs, torch.tensor([1]), {metric: None}, {}, None, "row", "eager", {})


@pytest.mark.parametrize("size", [1, 2, 5, 8, 33])
def test_the_interquartile_mean_of_each_resample_is_scipys(size):
    samples, counts = (
        np.random.default_rng(size).normal(size=size),
        statistics.resamples(range(size)),
    )
    expected = [stats.trim_mean(samples.repeat(own), 0.25) for own in counts[:20].numpy()]
    assert statistics.interquartile_mean(tensor(samples), counts[:20]) == pytest.approx(expected)


def test_intervals_match_scipys_bootstrap():
    samples = np.random.default_rng(0).exponential(size=40)
    (place,) = rank(made_up(a=samples)).places
    band = statistics.bootstrap_mean(tensor(samples)[:, None], statistics.resamples(range(40)))
    for ours, cut in (((place.low, place.high), 0.25), ((band.low[0], band.high[0]), 0)):
        expected = stats.bootstrap(
            [samples], lambda x, axis, cut=cut: stats.trim_mean(x, cut, axis), method="percentile"
        ).confidence_interval
        assert ours == pytest.approx(expected, abs=0.035)


def test_beating_is_the_mann_whitney_statistic():
    a, b = np.random.default_rng(0).integers(5, size=(2, 30)) + np.c_[[0, 1]]
    first, _ = rank(made_up(a=a, b=b)).places
    assert first.beats_next == pytest.approx(stats.mannwhitneyu(b, a).statistic / 900)


@pytest.mark.parametrize(
    ("metric", "by", "order"),
    [("exploitability", None, "abc"), ("win_rate", None, "bac"), ("win_rate", "-win_rate", "abc")],
)
def test_the_order_ignores_outliers_and_puts_missing_values_last(metric, by, order):
    result = made_up(metric, c=[np.nan] * 4, b=[-99, 2, 2, 2], a=[1, 1, 1, 99])
    assert "".join(place.setting.values["kind"] for place in rank(result, by).places) == order


def test_how_sure_it_is():
    noise = np.random.default_rng(0).normal(size=(2, 32))
    paired = rank(made_up(a=noise[0], b=noise[0] + 0.01))  # a seed's luck is shared
    assert [place.best for place in paired.places] == [1, 0]
    assert "kind=a is best" in verdict(paired)
    tied = rank(made_up(a=noise[0], b=noise[0]))
    assert [place.best for place in tied.places] == [0.5, 0.5]
    assert "ties with" in verdict(tied)
    assert "only 3 seeds" in verdict(rank(made_up(a=[1, 1, 1], b=[2, 2, 2])))
    assert "one seed cannot" in verdict(rank(made_up(a=[1], b=[2])))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "<b>$a$"
    grid = {"alpha": [0.01, 0.5], "epsilon": [0, 0.5, 1], "steps": 300, "eval_every": 100}
    shown = {"board_settings": 4, "board_seeds": 2, "metrics": ["exploitability"], "report": True}
    return folder, train("four-cell", seeds=4, **grid, **shown, out=folder)


def test_the_page_holds_its_figures_and_the_ranking(swept):
    folder, result = swept
    page = (folder / "report.html").read_text(encoding="utf-8")
    pdfs = {path.stem: path.read_bytes() for path in (folder / "report").iterdir()}
    assert pdfs.keys() == {"curves_exploitability", "ranking", "heat_map", "policy"}
    assert all(pdf.startswith(b"%PDF") for pdf in pdfs.values())
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 4
    assert "<b>" not in page
    iqm = stats.trim_mean(result.curves["exploitability"][:, -1].view(6, 4), 0.25, axis=1)
    alpha, epsilon = [*product([0.01, 0.5], [0, 0.5, 1])][iqm.argmin()]
    assert f"<td>1. epsilon={epsilon}, alpha={alpha}</td><td>{iqm.min():.4g}</td>" in page
    grid = heat_map(rank(result)).axes[0].images[0].get_array()
    assert grid.filled() == pytest.approx(iqm.reshape(2, 3).T)


def test_tensorboard_keeps_the_best_settings(swept):
    folder, result = swept
    best = [place.setting for place in rank(result).places[:4]]
    names = [setting.name.replace(" ", "") for setting in best]
    assert {path.name for path in (folder / "tensorboard").iterdir()} == {*names, "seeds"}
    events = EventAccumulator(str(folder / "tensorboard" / names[0])).Reload()
    assert events.Tags()["images"] == ["learner_pictures/policy_and_value"]
    content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    hparams = metadata.parse_session_start_info_plugin_data(content).hparams
    assert {key: value.number_value for key, value in hparams.items()} == best[0].values
    single = EventAccumulator(str(folder / "tensorboard" / "seeds" / names[0] / "seed=1")).Reload()
    logged = [event.value for event in single.Scalars("learner/exploitability")]
    assert logged == pytest.approx(result.curves["exploitability"][best[0].runs][1].tolist())


def test_experiments_are_compared(swept, tmp_path, capsys):
    folder, _ = swept
    train("four-cell", "q", steps=10, seeds=2, out=tmp_path / "plain")
    assert main(["report", str(folder), str(tmp_path / "plain"), "--out", str(tmp_path / "c")]) == 0
    assert "Ranked by final exploitability" in capsys.readouterr().out
    assert "Settings: 7" in (tmp_path / "c" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="already holds"):
        tabrl.report(folder, out=tmp_path / "plain")
    with pytest.raises(InputError, match="unknown rank_by 'win_rate'"):
        tabrl.report(folder, rank_by="win_rate")


def test_arrows_point_where_the_policy_moves(four_cell):
    result = train(four_cell, steps=1)
    result.policy[:] = tensor([0, 1, 0])  # to the other column
    (place,) = rank(result).places
    for axes in policy_figure(place.setting, None).axes[:6]:
        arrows = axes.collections[-1]
        assert arrows.U.tolist() == pytest.approx((0.45 * (1 - 2 * arrows.X)).tolist())
        assert not arrows.V.any()


def test_greedy_play_ranks_what_has_no_exploitability(tmp_path, capsys):
    pytest.importorskip("gymnasium")
    flags = "--env tests/gym_envs.py:Echo --learner q --steps 90 --route eager --epsilon 1"
    words = ["--gamma", "0", "--q-init", "0", "--eval-episodes", "9", "--out", str(tmp_path)]
    assert main(["train", *flags.split(), *words]) == 0
    (run,) = tabrl.load(tmp_path).runs
    assert run["greedy_return"] == 1 > run["mean_return"]
    assert "Ranked by final greedy_return, highest first" in capsys.readouterr().out


def test_rank_by_greedy_return_in_a_game():
    result = train(one_state([[0], [3]]), "q", steps=50, epsilon=[0.5, 1], rank_by="greedy_return")
    assert [place.iqm for place in rank(result).places] == [3, 3]
