"""A new backup: mellowmax, which lies between the mean of the actions' values and their maximum."""

from dataclasses import dataclass

import torch

import tabrl
from tabrl.learners import Backup, Positive


@dataclass
class Mellowmax(Backup):
    omega: Positive = 5.0  # a number here, and a [runs] tensor inside a step

    def value(self, view):
        scores = torch.where(view.legal, self.omega * view.q, -torch.inf)  # [actions, envs, runs]
        return (scores.logsumexp(0) - view.legal.double().sum(0).log()) / self.omega


def main(steps=200_000):
    result = tabrl.train(
        "FrozenLake-v1",
        "q",
        backup=Mellowmax(),
        omega=[1, 30, 1000],
        gamma=0.99,
        epsilon=0.5,
        seeds=8,
        steps=steps,
    )
    ranking = tabrl.rank(result)
    for place in ranking.places:
        print(f"{place.setting.name}: {ranking.metric} {place.iqm:.3f}")
    return result


if __name__ == "__main__":
    main()
