"""Gradient minimax-Q on soccer, with a small network in place of the table's 19,000 numbers."""

import torch
from torch import nn
from torch.nn.functional import one_hot

import tabrl

GAME = tabrl.make_env("soccer")


def features(position):
    """Where each player stands, and how they stand to each other. The ball picks the half."""
    a, b = torch.tensor(position.a), torch.tensor(position.b)
    apart = (a - b).clamp(-2, 2) + 2
    seen = one_hot(torch.cat([a, b, apart]), 5).flatten().float()
    return torch.cat([seen * (position.ball == holder) for holder in "AB"])


def network(layout):
    inputs = nn.Embedding.from_pretrained(torch.stack([*map(features, GAME.states)]))  # frozen
    last = nn.Linear(64, layout.actions * layout.other_actions)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(inputs, nn.Linear(60, 64), nn.ReLU(), last)


OPTIONS = {"network": network, "solver": "exact", "epsilon": 0.5, "lr": 0.003, "lr_decay": 0.002}

if __name__ == "__main__":
    for run in tabrl.train(GAME, "gradient-minimax-q", seeds=4, **OPTIONS).runs:
        print(f"seed {run['seed']}: exploitability {run['exploitability']:.3f}")
