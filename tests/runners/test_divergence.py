from dataclasses import dataclass
from math import isnan

import pytest
import torch

import tabrl
from tabrl import InputError
from tabrl.learners import Schedule
from tests.games import random_game, train


@dataclass
class AnySize(Schedule):
    size: float = 0.1

    def step_size(self, context, changes):
        return self.size


WILD = {"schedule": AnySize(), "size": [1e200, 0.1]}
JOBS = {
    "vertices": {"env": "four-cell", "opponent": "self", **WILD},
    "pivoting": {"env": random_game(3, 4, 4), **WILD},
    "stepped": {"env": "MountainCar-v0", "learner": "ucb-fuzzy-q", **WILD},
    "gradients": {
        "env": "four-cell",
        "learner": "gradient-minimax-q",
        "optimizer": "sgd",
        "num_envs": 4,
        "batch_size": 4,
        "lr": [1e200, 0.1],
    },
}


@pytest.mark.parametrize("job", JOBS)
def test_a_run_that_diverges_ranks_last_and_harms_no_other(job, tmp_path, caplog):
    for needed in ("gymnasium", "cvxpylayers"):
        pytest.importorskip(needed)
    keywords = JOBS[job] | {"steps": 40, "eval_every": 20}
    result = train(**keywords, out=tmp_path, report=job == "vertices", rank_by="greedy_return")
    calm = train(**{k: x[1] if isinstance(x, list) else x for k, x in keywords.items()})
    assert result.diverged == tabrl.load(tmp_path).diverged == [0]
    assert "diverged" in caplog.text
    assert result.q[0].isnan().all()
    assert all(isnan(result.runs[0][name]) for name in result.metrics)
    torch.testing.assert_close(result.q[1], calm.q[0])
    assert tabrl.rank(result).places[-1].setting.runs == slice(0, 1)
    played = tabrl.evaluate(result, 1, max_moves=20)
    assert [isnan(run["mean_return"]) for run in played] == [True, False]
    with pytest.raises(InputError, match="diverged"):
        result.act([0, 0] if job == "stepped" else 0)
