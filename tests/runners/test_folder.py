import csv
import shutil
from pathlib import Path

import pytest
import torch
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tests.games import train

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1"
JOB = {"opponent": "q", "steps": 60, "eval_every": 20, "seeds": 3, "alpha": [0.1, 0.5]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    keywords = JOB | {"env.draw": 0.2, "opponent.epsilon": 1, "q_curves": [0], "schedule": "decay"}
    return folder, train("four-cell", **keywords, out=folder)


def test_load_gives_the_same_result(saved):
    folder, result = saved
    loaded = tabrl.load(folder)
    for first, second in ((result, loaded), (result.opponent, loaded.opponent)):
        assert_close((first.tables, first.curves), (second.tables, second.curves), equal_nan=True)
        assert (first.seat, str(first.runs)) == (second.seat, str(second.runs))
    assert tabrl.evaluate(loaded) == tabrl.evaluate(result)


def test_the_config_runs_it_again(saved):
    folder, result = saved
    again = train(**tabrl.load(folder).config)
    assert torch.equal(again.q, result.q)
    assert torch.equal(again.opponent.q, result.opponent.q)


def test_results_csv_holds_the_runs(saved):
    folder, result = saved
    with (folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows == [{key: str(value) for key, value in run.items()} for run in result.runs]


def test_tensorboard_has_means_and_intervals_for_each_setting(saved):
    folder, result = saved
    events = EventAccumulator(str(folder / "tensorboard" / "alpha=0.5")).Reload()
    errors = result.curves["q_error"][3:]
    logged = events.Scalars("learner/q_error")
    assert [event.step for event in logged] == [20, 40, 60]
    assert [event.value for event in logged] == pytest.approx(errors.mean(0).tolist())
    low = stats.ttest_1samp(errors[:, -1], 0).confidence_interval().low
    assert events.Scalars("seeds_low/learner/q_error")[-1].value == pytest.approx(low)
    tags = {"learner/exploitability", "opponent/win_rate", "learner_q/Ab|../H,V"}
    assert tags <= set(events.Tags()["scalars"])


def test_a_run_is_never_overwritten(saved):
    folder, _ = saved
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="already holds a run"):
        train("four-cell", steps=1, out=folder)
    with pytest.raises(InputError, match="is a file"):
        train("four-cell", steps=1, out=folder / "results.csv" / "inside")
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_format_1_still_opens():
    result = tabrl.load(FORMAT_1)
    assert (result.q.shape, result.opponent.q.shape) == ((2, 12, 3, 3), (2, 12, 3))
    for run, policy in zip(result.runs, result.policy, strict=True):
        assert tabrl.exploitability(result.game, policy) == pytest.approx(run["exploitability"])


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_code(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    torch.save(Planted(tmp_path / "ran"), folder / "result.pt")
    with pytest.raises(InputError, match="not written by tabrl"):
        tabrl.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("result.pt", lambda data: data[:1000], "damaged"),
        ("result.pt", lambda data: b"", "damaged"),
        ("config.toml", lambda data: data.replace(b"format = 1", b"format = 99"), "newer tabrl"),
        ("config.toml", lambda data: b"[", "damaged"),
    ],
)
def test_unreadable_folders(tmp_path, name, change, message):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        tabrl.load(folder)
