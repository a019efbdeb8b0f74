"""How well the gradient learners learn. Run `python benchmarks/gradients.py [PART ...]`."""

import sys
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
    for temperature in (0.1, 0.01, 0.001):
        run = train("four-cell", "soft-minimax-q", temperature=temperature, seeds=SEEDS)
        exploitability(f"temperature {temperature}", *run)


def soccer():
    game = tabrl.make_env("soccer")
    uniform = torch.full(game.shape[:2], 1 / game.shape[1])
    print(f"random play: exploitability {tabrl.exploitability(game, uniform, 0.9):.4f}")
    options = {"solver": "exact", "epsilon": 1, "seeds": 4, "eval_every": 250_000}
    for network, lr in ((None, 0.02), ("mlp", 0.01)):
        run = train(game, "gradient-minimax-q", network=network, lr=lr, **options)
        exploitability(network or "table", *run)


def compare(env, steps, seeds, episodes, variants=VARIANTS, **keywords):
    result, seconds = train(
        env, "adaptive-fuzzy-q", steps=steps, seeds=seeds, settings=[*variants.values()], **keywords
    )
    curve = result.curves["mean_return"]
    late = curve[:, result.steps > 0.8 * steps].mean(1)
    greedy = [run["mean_return"] for run in tabrl.evaluate(result, episodes, workers=1)]
    for measure, returns in (("late training", late), ("greedy", torch.tensor(greedy))):
        returns = returns.view(len(variants), seeds)
        for name, own in zip(variants, returns, strict=True):
            gain = "" if name == "fixed" else f", gain {interval(own - returns[0])}"
            print(f"{env}, {measure}, {name}: {interval(own)}{gain}")
    print(f"{seconds:.0f} s", flush=True)


def fuzzy():
    for env, keywords in BAD_SETS.items():
        compare(env, 50_000, SEEDS, 10, **keywords)


PARTS = {part.__name__: part for part in (four_cell, soft, soccer, fuzzy)}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
