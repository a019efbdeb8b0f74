"""Playing learned policies, frozen and without exploration."""

from itertools import count
from typing import Any

import torch
from torch import Tensor

from ..checks import checked
from ..engine.batch import LONGEST_EPISODE, endless_episode
from ..engine.streams import Stream, choose, keys
from ..errors import ConvergenceError, InputError
from ..games import MarkovGame
from ..games.sampling import Sampler
from ..planning import outcome_rates
from .options import Count
from .result import Result
from .scoring import runs_of, scores
from .sweep import Seed

MAX_EPISODES = 20_000_000  # over all runs


def evaluate(
    result: Result, episodes: int = 100, seed: int = 0, env: Any = None, progress: bool = False
) -> list[dict[str, Any]]:
    """For each run, its seed and settings, and the undiscounted returns of its policy.

    The opponent is the one that it trained against, as it was at the end. A run that was loaded
    from a folder, and that learned on a user's own Gymnasium env, needs that `env` again.
    """
    episodes, seed = checked("episodes", episodes, Count), checked("seed", seed, Seed)
    if episodes * len(result.runs) > MAX_EPISODES:
        raise InputError(f"all the runs together may play at most {MAX_EPISODES:,} episodes")
    if result.game and env is not None:
        raise InputError("this run holds its own game, so it takes no env")
    if result.game:
        returns = _game_returns(result.game, result, episodes, seed)
    else:
        stepped = result.stepped_env(env)
        returns = scores(stepped, runs_of(result, stepped), episodes, seed, progress)
    return [
        {key: value for key, value in run.items() if key not in result.curves} | summary(own)
        for run, own in zip(result.runs, returns.T, strict=True)
    ]


def summary(returns: Tensor) -> dict[str, float]:
    return {
        "mean_return": float(returns.mean()),
        "std_return": float(returns.std(correction=0)),
        "best_return": float(returns.max()),
    }


def _game_returns(game: MarkovGame, result: Result, episodes: int, seed: int) -> Tensor:
    """`[episodes, runs]`. Runs share their random numbers, which sharpens comparisons."""
    game, own = game.seen_from(result.seat), result.policy
    other = result.opponent.policy if result.opponent else torch.ones_like(own[..., :1])
    if not game.time_limit:
        endless = outcome_rates(game, own, other).unfinished > 1e-6
        if endless.any():
            runs = endless.nonzero().flatten()[:10].tolist()
            raise ConvergenceError(f"play may never end in runs {runs}; give the game a time_limit")

    sampler, run = Sampler.of(game), torch.arange(len(own))
    key = keys(keys(torch.tensor(seed)) + torch.arange(episodes))[:, None].expand(-1, len(own))
    state = sampler.start(Stream(key, torch.tensor(-1)).uniform("start"))
    returns, playing = torch.zeros(key.shape, dtype=torch.float64), torch.ones_like(key).bool()
    for move in count():
        if not playing.any() or move == game.time_limit:
            break
        if move == LONGEST_EPISODE:
            raise endless_episode()
        stream = Stream(key, torch.tensor(move))
        a = choose(own[run, state].movedim(-1, 0), stream.uniform("own"))
        b = choose(other[run, state].movedim(-1, 0), stream.uniform("other"))
        state, reward, done = sampler.step(state, a, b, stream.uniform("outcome"))
        returns += reward * playing
        playing &= ~done
    return returns
