"""The scores of several players over the same episodes of a stepped env, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import torch
from joblib import cpu_count
from torch import Tensor

from ..stepped_env import SteppedEnv
from .episodes import MAX_MOVES, Chooser, at_random, by_rule, by_seat, play
from .greedy import frozen
from .progress import progress_bar
from .result import Result
from .workers import side_by_side

Contender = Callable[[], Chooser]  # built where it plays

EPISODES_PER_WORKER = 2


class Scores(NamedTuple):
    """Each `[episodes, players]`."""

    returns: Tensor
    unfinished: Tensor  # 1 where the episode was cut

    def summaries(self) -> list[dict[str, float]]:
        columns = {
            "mean_return": self.returns.mean(0),
            "std_return": self.returns.std(0, correction=0),
            "best_return": self.returns.amax(0),
            "unfinished": self.unfinished.mean(0),
        }
        rows = torch.stack([*columns.values()], 1).tolist()
        return [dict(zip(columns, row, strict=True)) for row in rows]


def runs_of(result: Result, env: SteppedEnv) -> list[Contender]:
    return [contender(result, env, run) for run in range(len(result.runs))]


def contender(result: Result, env: SteppedEnv, run: int) -> Contender:
    """One run, and its opponent if that learned too."""
    sides = [side for side in (result, result.opponent) if side and side.seat in env.spaces.seats]
    return partial(by_seat, {side.seat: frozen(side, run) for side in sides})


def pacman_controls(names: Sequence[str]) -> dict[str, Contender]:
    from ..pacman.rules import RULES

    rules = {name: partial(by_rule, rule) for name, rule in RULES.items()}
    return {name: rules.get(name, lambda: at_random) for name in names}


def scores(
    env: SteppedEnv,
    contenders: Sequence[Contender],
    episodes: int,
    seed: int,
    progress: bool,
    max_moves: int = MAX_MOVES,
    workers: int | None = None,
) -> Scores:
    """The row player's."""
    games = [(player, number) for player in range(len(contenders)) for number in range(episodes)]
    workers = max(1, min(workers or cpu_count(), len(games) // EPISODES_PER_WORKER))
    jobs = [
        partial(_score, env, contenders, games[n::workers], seed, max_moves) for n in range(workers)
    ]
    table = Scores(*torch.empty(2, episodes, len(contenders), dtype=torch.float64))
    with progress_bar(progress) as bar, closing(side_by_side(jobs)) as finished:
        task = bar.add_task(f"Playing {len(games):,} episodes", total=len(games))
        for _, (place, score, cut) in finished:
            table.returns[place], table.unfinished[place] = score, cut
            bar.advance(task)
    return table


def _score(
    env: SteppedEnv,
    contenders: Sequence[Contender],
    games: list[tuple[int, int]],
    seed: int,
    max_moves: int,
) -> Iterator[tuple[tuple[int, int], float, bool]]:
    numbers: dict[int, list[int]] = {}
    for player, number in games:
        numbers.setdefault(player, []).append(number)
    for player, own in numbers.items():
        for number, episode in play(env, contenders[player](), seed, own, max_moves):
            if episode.over or episode.moves == max_moves:
                yield (number, player), float(episode.score), not episode.over
