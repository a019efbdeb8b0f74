"""A clip of a learned policy at play."""

from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from itertools import islice
from typing import Annotated, Any

from PIL import Image
from pydantic import Field

from ..checks import checked
from ..errors import InputError
from .episodes import learned, play
from .result import Result
from .sweep import Seed

PICTURES_PER_SECOND = 15
Seconds = Annotated[float, Field(ge=1, le=300)]


def clip(
    result: Result, run: int = 0, seed: int = 0, seconds: float = 30, env: Any = None
) -> bytes:
    """An animated GIF of the start of one episode, as the env draws it."""
    run = result.checked_run(run)
    count = round(PICTURES_PER_SECOND * checked("seconds", seconds, Seconds))
    if result.game is not None:
        raise InputError("only an env that draws itself can be watched, and this is a MarkovGame")
    drawn = result.stepped_env(env, render_mode="rgb_array_list")
    policy = learned(drawn.spaces, *result.greedy_parts(run))
    with closing(play(drawn, policy, checked("seed", seed, Seed), [0])) as moves:
        first, *rest = islice(_pictures(moves), count)
    file = BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=70, loop=0)
    return file.getvalue()


def _pictures(moves: Iterator[Any]) -> Iterator[Image.Image]:
    import gymnasium

    try:
        for _, episode in moves:
            for frame in episode.env.render():
                yield Image.fromarray(frame).quantize(64, Image.Quantize.MAXCOVERAGE)
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"the env cannot draw itself: {error}") from error
