from dataclasses import dataclass
from functools import partial

import pytest
import torch
from torch import optim
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tabrl.engine.batch import Player
from tabrl.engine.match import Match
from tabrl.engine.routes import _kernel
from tabrl.learners import GradientLearner, by_seed
from tabrl.learners.optimizers import OPTIMIZERS
from tests.games import one_state, tensor, train

GOAL = tensor([3.0, -1.0])


@dataclass
class Bowl(GradientLearner):
    """Rolls towards GOAL whatever happens, so that plain torch can tell where it must be."""

    def parameters(self, layout):
        return {"x": layout.table(2, fill=0.5)}

    def policy(self, context, observation):
        return torch.ones_like(observation.state[None], dtype=torch.float64)

    def loss(self, context, transition):
        return (context["x"].data - GOAL).pow(4).sum(1)


def by_torch(make, lr, steps, lr_decay=0.0):
    x = torch.full_like(GOAL, 0.5).requires_grad_()
    optimizer = make([x], lr=lr)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = lr / (1 + lr_decay * step)
        optimizer.zero_grad()
        (x - GOAL).pow(4).sum().backward()
        optimizer.step()
    return x.detach()


def bowls(optimizer, lrs, unit="episodes"):
    coin = tabrl.MarkovGame.from_rules(
        lambda *_: [(0.5, 0, 0, True), (0.5, 0, 0, False)], 0, (1, 1)
    )
    player = Player(Bowl(optimizer), {"lr": lrs, "lr_decay": [0.1] * len(lrs)})
    return Match(coin, {"row": player}, [*range(len(lrs))], unit=unit)


@pytest.mark.parametrize(
    "given",
    [
        *OPTIMIZERS,
        partial(optim.SGD, momentum=0.9, nesterov=True),
        partial(optim.SGD, momentum=0.9, dampening=0.5),
        partial(optim.Adam, amsgrad=True, weight_decay=0.1),
    ],
    ids=str,
)
@torch.no_grad()
def test_each_run_follows_torch_though_runs_pause_at_different_times(given):
    lrs = [0.002, 0.002, 0.002, 0.01]
    batch = bowls(given, lrs)
    for goal in (1, 3, 5):
        batch.advance(goal, lambda calls: [batch.step(batch.tensors) for _ in range(calls)])
    clocks = batch.tensors["clock"].tolist()
    assert len(set(clocks)) > 1
    with torch.enable_grad():
        make = OPTIMIZERS.get(given, given)
        expected = [by_torch(make, lr, n, 0.1) for lr, n in zip(lrs, clocks, strict=True)]
    assert_close(batch.tensors["row/x"], torch.stack(expected), atol=1e-8, rtol=0)


@torch.no_grad()
def test_a_restored_batch_goes_on_as_if_unbroken():
    whole, resumed = (bowls("adam", [0.1, 0.2], "steps") for _ in range(2))
    for _ in range(3):
        whole.step(whole.tensors)
    resumed.restore(whole.state())
    for batch in (whole, resumed):
        batch.step(batch.tensors)
    assert_close(resumed.tensors, whole.tensors, atol=0, rtol=0)


@torch.no_grad()
def test_the_traced_step_holds_the_backward_pass_for_any_batch():
    kernel = _kernel(bowls("adam", [0.1, 0.2]))
    assert kernel.path == _kernel(bowls("adam", [0.7])).path
    traced, eager = (bowls("adam", [0.1, 0.2, 0.3], "steps") for _ in range(2))
    graph, _ = _kernel(bowls("adam", [0.1], "steps")).trace()
    for _ in range(3):
        graph(*traced.tensors.values(), torch.tensor([0]))
        eager.step(eager.tensors)
    assert_close(traced.tensors, eager.tensors)


def test_curves_of_the_loss_and_the_gradient():
    result = train(one_state([[0]]), Bowl(), lr=0, steps=5)
    assert result.runs[0]["loss"] == pytest.approx(2.5**4 + 1.5**4)
    assert result.runs[0]["gradient_norm"] == pytest.approx(4 * (2.5**6 + 1.5**6) ** 0.5)


def test_divergence_is_reported():
    result = train(one_state([[0]]), Bowl("sgd"), lr=[0.001, 10], steps=20, eval_every=20)
    assert result.diverged == [1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("rmsprob", "did you mean 'rmsprop'"),
        (optim.Adafactor, "not element-wise"),
        (optim.LBFGS, "cannot be used"),
        (3, "cannot be used"),
    ],
)
def test_other_optimisers_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        train(one_state([[0]]), Bowl(), optimizer=given, steps=1)


def test_a_loss_that_mixes_the_runs_is_refused():
    class Summed(Bowl):
        def loss(self, context, transition):
            return super().loss(context, transition).sum()

    with pytest.raises(InputError, match=r"must be \[runs\]"):
        train(one_state([[0]]), Summed(), steps=1)


def test_random_starts_follow_the_seed():
    class Scattered(Bowl):
        def parameters(self, layout):
            return by_seed(layout, lambda: {"x": torch.randn(2)})

    before = torch.get_rng_state()
    many, one = (train(one_state([[0]]), Scattered(), steps=1, seeds=s) for s in (3, [2]))
    assert torch.equal(many.tables["x"][2], one.tables["x"][0])
    assert not torch.equal(many.tables["x"][1], one.tables["x"][0])
    assert torch.equal(before, torch.get_rng_state())
