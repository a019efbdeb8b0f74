"""Playing learned policies, frozen and without exploration."""

from dataclasses import replace
from typing import Any

import torch

from ..checks import checked
from ..engine.streams import Stream, choose, keys
from ..errors import InputError
from ..games import MarkovGame
from ..games.sampling import Sampler
from .episodes import MAX_MOVES
from .options import Count
from .result import Result
from .scoring import Scores, runs_of, scores
from .sweep import Seed

MAX_EPISODES = 20_000_000  # over all runs


def evaluate(
    result: Result,
    episodes: int = 100,
    seed: int = 0,
    max_moves: int = MAX_MOVES,
    env: Any = None,
    progress: bool = False,
    workers: int | None = None,
) -> list[dict[str, Any]]:
    """For each run, its seed and settings, and the undiscounted returns of its policy.

    The opponent is the one that it trained against, as it was at the end. A run that was loaded
    from a folder, and that learned on a user's own Gymnasium env, needs that `env` again. One that
    learned on tensors plays in the real `env`, if that is given.
    """
    if not isinstance(result, Result):
        raise InputError("evaluate needs a result, such as tabrl.load(folder)")
    if len(result.batches) > 1:
        options = episodes, seed, max_moves, env, progress, workers
        return [run for batch in result.batches for run in evaluate(batch, *options)]
    episodes, seed = checked("episodes", episodes, Count), checked("seed", seed, Seed)
    if episodes * len(result.runs) > MAX_EPISODES:
        raise InputError(f"all the runs together may play at most {MAX_EPISODES:,} episodes")
    workers = checked("workers", workers, Count | None)
    max_moves = checked("max_moves", max_moves, Count)
    if diverged := result.diverged:
        result = _playable(result)
    if result.game and env is None:
        played = _game_scores(result.game, result, episodes, seed, max_moves)
    else:
        stepped = result.stepped_env(env)
        players = runs_of(result, stepped)
        played = scores(stepped, players, episodes, seed, progress, max_moves, workers)
        if result.seat == "col":
            played = played._replace(returns=-played.returns)
    played.returns[:, diverged], metrics = torch.nan, result.metrics
    return [
        {key: value for key, value in run.items() if key not in metrics} | summary
        for run, summary in zip(result.runs, played.summaries(), strict=True)
    ]


def _playable(result: Result) -> Result:
    """Runs that diverged play by tables of zeros, and their scores are then dropped."""
    own, *others = (
        replace(side, tables={name: table.nan_to_num() for name, table in side.tables.items()})
        for side in filter(None, (result, result.opponent))
    )
    return replace(own, opponent=next(iter(others), None))


def _game_scores(
    game: MarkovGame, result: Result, episodes: int, seed: int, max_moves: int
) -> Scores:
    """Runs share their random numbers, which sharpens comparisons."""
    game, own = game.seen_from(result.seat), result.policy
    other = result.opponent.policy if result.opponent else torch.ones_like(own[..., :1])
    sampler, run = Sampler.of(game), torch.arange(len(own))
    key = keys(keys(torch.tensor(seed)) + torch.arange(episodes))[:, None].expand(-1, len(own))
    state = sampler.start(Stream(key, torch.tensor(-1)).uniform("start"))
    returns, playing = torch.zeros(key.shape, dtype=torch.float64), torch.ones_like(key).bool()
    time_limit = game.time_limit or max_moves + 1
    for move in range(min(time_limit, max_moves)):
        if not playing.any():
            break
        stream = Stream(key, torch.tensor(move))
        a = choose(own[run, state].movedim(-1, 0), stream.uniform("own"))
        b = choose(other[run, state].movedim(-1, 0), stream.uniform("other"))
        state, reward, done = sampler.step(state, a, b, stream.uniform("outcome"))
        returns += reward * playing
        playing &= ~done
    return Scores(returns, (playing & (max_moves < time_limit)).double())
