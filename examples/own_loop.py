"""A training loop by hand, on the functional parts: soft minimax-Q as gradient descent."""

import torch

import tabrl
from tabrl.engine.streams import Stream, choose, keys
from tabrl.games.sampling import Sampler
from tabrl.learners import td_target
from tabrl.solvers import solve

GAMMA, TEMPERATURE, EPSILON = 0.9, 0.02, 0.5


def main(steps=300, envs=512, seed=0):
    game = tabrl.make_env("four-cell")
    sampler, key, clocks = Sampler.of(game), keys(torch.tensor(seed)), torch.arange(envs)
    q = torch.zeros(game.shape, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([q], lr=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.01, steps)

    state = sampler.start(Stream(key, clocks - envs).uniform("start"))
    for step in range(steps):
        stream = Stream(key, clocks + step * envs)  # a draw is a hash of seed, clock and purpose
        solved = solve(q.detach(), "soft", TEMPERATURE)  # every state's game, as one batch
        a, b = (
            choose((1 - EPSILON) * policy[state].T + EPSILON / 3, stream.uniform(seat))
            for seat, policy in (("row", solved.row), ("col", solved.col))
        )
        after, reward, done = sampler.step(state, a, b, stream.uniform("outcome"))

        target = td_target(reward, GAMMA * ~done, solved.value[after])
        optimizer.zero_grad()
        (target - q[state, a, b]).square().mean().backward()
        optimizer.step()
        schedule.step()
        state = torch.where(done, sampler.start(stream.uniform("start")), after)

    loss = tabrl.exploitability(game, solve(q.detach(), "soft", TEMPERATURE).row, GAMMA).item()
    print(f"exploitability after {steps * envs:,} moves: {loss:.4f}")
    return loss


if __name__ == "__main__":
    main()
