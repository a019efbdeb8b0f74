"""How well the gradient learners learn. Run `python benchmarks/gradients.py [PART ...]`."""

import sys
from pathlib import Path
from runpy import run_path
from time import perf_counter

import torch

import tabrl
from tabrl.runners.statistics import mean_interval

SEEDS = 16
VARIANTS = {"fixed": {"lr": 0}, "error alone": {"coverage": 0}, "adaptive": {}}
# The car spends its time near -0.5 with a speed near 0, and the pole near upright.
BAD_SETS = {
    "MountainCar-v0": {
        "sets": [[-1.2, -1.1, -1.0, -0.9, 0.6], [-0.07, 0.04, 0.05, 0.06, 0.07]],
    },
    "CartPole-v1": {
        "sets": [[-2.4, 2, 2.4], [-3, 2, 3], [-0.4, 0.3, 0.4], [-3, 2, 3]],
        "q_init": 100,
    },
}


def train(*given, **keywords):
    started = perf_counter()
    result = tabrl.train(*given, workers=1, device="cpu", progress=False, **keywords)
    return result, perf_counter() - started


def interval(samples, digits=0):
    mean, low, high = (f"{x:.{digits}f}" for x in mean_interval(samples))
    return f"{mean} ({low} to {high})"


def exploitability(label, result, seconds):
    curve = result.curves["exploitability"]
    below = result.steps[curve.amax(0) <= 0.02][:1].tolist()
    print(
        f"{label}: exploitability {interval(curve[:, -1], 4)}, worst {curve[:, -1].max():.4f}, "
        f"all first below 0.02 at {below}, {seconds:.0f} s",
        flush=True,
    )


def four_cell():
    for gradient in ("semi", "residual", "naive-residual"):
        exploitability(
            gradient, *train("four-cell", "gradient-minimax-q", gradient=gradient, seeds=8)
        )


def soft():
    result, _ = train("four-cell", "soft-minimax-q", temperature=[0.1, 0.01, 0.001], seeds=SEEDS)
    for place in tabrl.rank(result).places:
        print(place.setting.name, interval(place.setting.finals("exploitability"), 4), flush=True)


def soccer():
    game = tabrl.make_env("soccer")
    uniform = torch.full(game.shape[:2], 1 / game.shape[1])
    print(f"random play: exploitability {tabrl.exploitability(game, uniform, 0.9):.4f}")
    options = run_path(Path(__file__).parents[1] / "examples" / "soccer_network.py")["OPTIONS"]
    others = {"mlp": {"network": "mlp"}, "table": {"network": None, "lr": 0.02}}
    for label, own in {"features": {}, **others}.items():
        run = train(game, "gradient-minimax-q", seeds=4, eval_every=250_000, **options | own)
        exploitability(label, *run)


def trained_variants(env, **keywords):
    return train(env, "adaptive-fuzzy-q", settings=[*VARIANTS.values()], **keywords)[0]


def compare(label, returns):
    """Gains are paired, since the variants share their seeds."""
    returns = returns.view(len(VARIANTS), -1)
    for name, own in zip(VARIANTS, returns, strict=True):
        print(f"{label}, {name}: {interval(own)}, gain {interval(own - returns[0])}", flush=True)


def fuzzy():
    for env, keywords in BAD_SETS.items():
        result = trained_variants(env, steps=50_000, seeds=SEEDS, **keywords)
        compare(f"{env}, late", result.curves["mean_return"][:, result.steps > 40_000].mean(1))
        played = tabrl.evaluate(result, episodes=10, workers=1)
        compare(f"{env}, greedy", torch.tensor([run["mean_return"] for run in played]))


def pacman():
    result = trained_variants("ms-pacman", reward_scale=0.03, episodes=20, eval_every=10, seeds=4)
    compare("ms-pacman, games 11 to 20", result.curves["mean_return"][:, -1])
    print([partition.knots().round().tolist() for partition in result.sets(len(result.runs) - 1)])


PARTS = {part.__name__: part for part in (four_cell, soft, soccer, fuzzy, pacman)}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
