"""Recovering a game's hidden rewards from observed play, through the soft solver.

A kicker aims left, at the centre or right, and a keeper dives. The chance of a goal is known for
a keeper who dives the wrong way, and differs from kicker to kicker. What a right guess takes off it
is hidden. We see only how often each side was chosen.
"""

import torch

from tabrl.solvers import solve

TEMPERATURE = 0.1  # how far the players are from perfect
HIDDEN = torch.tensor([0.5, 0.8, 0.3], dtype=torch.float64)


def play(accuracy, saves):
    """Both players' strategies, `[kickers, 2, 3]`."""
    found = solve(accuracy[:, :, None] * (1 - saves.diag()), "soft", TEMPERATURE)
    return torch.stack([found.row, found.col], 1)


def main(kickers=20, kicks=1000):
    torch.manual_seed(0)
    accuracy = 0.6 + 0.4 * torch.rand(kickers, 3, dtype=torch.float64)
    seen = torch.distributions.Multinomial(kicks, play(accuracy, HIDDEN)).sample()

    logits = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([logits], max_iter=50, line_search_fn="strong_wolfe")

    def surprise():
        optimizer.zero_grad()
        loss = -(seen * play(accuracy, logits.sigmoid()).log()).sum() / seen.sum()
        loss.backward()
        return loss

    optimizer.step(surprise)
    found = logits.detach().sigmoid()
    print("hidden:", HIDDEN.tolist(), "recovered:", found.round(decimals=3).tolist())
    return found


if __name__ == "__main__":
    main()
