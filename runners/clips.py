"""A clip of a learned policy at play."""

from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from itertools import islice
from typing import Annotated, Any

from PIL import Image
from pydantic import Field

from ..checks import checked
from ..envs import is_gymnasium_id
from ..errors import InputError
from .episodes import play
from .greedy import own_spaces
from .result import Result
from .scoring import contender
from .sweep import Seed

PICTURES_PER_SECOND = 15
Seconds = Annotated[float, Field(ge=1, le=300)]


def clip(
    result: Result, run: int = 0, seed: int = 0, seconds: float = 30, env: Any = None
) -> bytes:
    """An animated GIF of the start of one episode, as the env draws it."""
    run = result.checked_run(run)
    count = round(PICTURES_PER_SECOND * checked("seconds", seconds, Seconds))
    if result.game and env is None and not is_gymnasium_id(result.config["env"]):
        raise InputError("only an env that draws itself can be watched, and this is a MarkovGame")
    mode = "rgb_array" if own_spaces(result).other else "rgb_array_list"  # PettingZoo has no lists
    drawn = result.stepped_env(env, render_mode=mode)
    policy = contender(result, drawn, run)()
    with closing(play(drawn, policy, checked("seed", seed, Seed), [0])) as moves:
        first, *rest = islice(_pictures(moves), count)
    file = BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=70, loop=0)
    return file.getvalue()


def _pictures(moves: Iterator[Any]) -> Iterator[Image.Image]:
    import gymnasium

    try:
        for _, episode in moves:
            frames = episode.env.render()
            if frames is None:
                raise InputError("the env does not draw itself")
            for frame in frames if isinstance(frames, list) else [frames]:
                yield Image.fromarray(frame).quantize(64, Image.Quantize.MAXCOVERAGE)
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"the env cannot draw itself: {error}") from error
