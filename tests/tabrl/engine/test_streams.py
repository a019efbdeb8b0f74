import pytest
import torch
from scipy import stats

from tabrl.engine.streams import Stream, choose, keys
from tests.games import tensor

CLOCK = torch.arange(50_000)


def draws(seed=0, clock=CLOCK, purpose="a"):
    return Stream(keys(torch.tensor(seed)), clock).uniform(purpose)


def test_keys_are_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [key % 2**64 for key in keys(torch.arange(3)).tolist()] == published


def test_draws_are_uniform_over_time_and_over_seeds():
    over_seeds = Stream(keys(CLOCK), torch.tensor(0)).uniform("a")
    for sample in (draws(), over_seeds):
        assert stats.kstest(sample, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    "other",
    [
        {"seed": 1},
        {"seed": 2**32},
        {"purpose": "b"},
        {"clock": CLOCK + 1},
        {"clock": CLOCK + 2**32},
        {"seed": 1, "clock": CLOCK - 1},
    ],
)
def test_streams_are_independent(other):
    cells = (draws() * 16).long() * 16 + (draws(**other) * 16).long()
    assert stats.chisquare(cells.bincount(minlength=256)).pvalue > 1e-3


def test_choose_follows_the_weights_and_skips_zeros():
    uniform = torch.cat([torch.arange(1000).double() / 1000, tensor([1 - 2**-52])])
    chosen = choose(tensor([0, 0.25, 0, 0.75, 0])[:, None], uniform)
    assert chosen.bincount(minlength=5).tolist() == [0, 250, 0, 751, 0]
