"""From the keywords of one batch to an `Experiment`. Bad input is refused here, before any work."""

from collections.abc import Mapping
from math import ceil, prod
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeInt

from ..checks import checked, checked_each
from ..engine.batch import Player, Unit
from ..envs import trainable
from ..errors import InputError
from ..games import MarkovGame
from ..learners.named import with_implied_settings
from .experiment import Experiment
from .learner_setup import LearnerSetup
from .opponents import PREFIX, check_stepped_seats, fixed_opponent, learning_opponent, other_seat
from .options import Options
from .plans import Plans
from .presets import with_preset
from .sweep import combinations, whole

DEFAULT_STEPS = 1_000_000
MAX_POINTS = 1_000_000
DEFAULT_POINTS = 10, 100  # the fewest and the most


def configure(
    keywords: Mapping[str, Any], seeds: list[int], device: torch.device | None
) -> Experiment:
    """`keywords` hold the env, the players and `Options`. With no `device`, the best is taken."""
    keywords = dict(keywords)
    env, learner, opponent, preset = map(keywords.pop, ("env", "learner", "opponent", "preset"))
    given = {name: keywords.pop(name, None) for name in Options.model_fields}
    options = checked("", {name: x for name, x in given.items() if x is not None}, Options)
    if env is None:
        raise InputError("env is needed, such as 'four-cell'")
    if preset is not None:
        keywords = with_preset(preset, options, keywords)
    env_options = {k.removeprefix("env."): v for k, v in keywords.items() if k.startswith("env.")}
    made = trainable(env, env_options)
    game = made if isinstance(made, MarkovGame) else None
    device = device or choose_device("auto" if game else "cpu")
    if not game and device.type != "cpu":
        raise InputError(f"a Gymnasium or PettingZoo env is stepped on the CPU, not on {device}")

    if options.settings:
        options.settings = with_implied_settings(learner, keywords, options.settings)
    own = LearnerSetup.of(learner, {k: None for e in options.settings or () for k in e} | keywords)
    if game and given["num_envs"] is None:
        options.num_envs = own.learner.default_envs
    grid = own.apply({k: v for k, v in keywords.items() if not k.startswith(("env.", PREFIX))})
    rival = learning_opponent(opponent, own, keywords)
    if not isinstance(made, MarkovGame):
        check_stepped_seats(made, opponent, options.seat, learns=bool(rival))
    for_rival = {k: v for k, v in keywords.items() if k.startswith(PREFIX)}
    if for_rival and not rival:
        raise InputError(f"{next(iter(for_rival))} is of no use to an opponent that does not learn")
    grid |= rival.apply(for_rival) if rival else {}
    grid = {keyword: grid[keyword] for keyword in keywords if keyword in grid}
    listed = [_listed(entry, own, rival, grid) for entry in options.settings or [{}]]

    defaults = own.defaults(numeric=True)
    combos = [defaults | combo for combo in combinations(grid, listed, len(seeds))]
    if rival:
        defaults = rival.defaults(numeric=True)
        combos = [_with_rival(combo, defaults, rival.inherited) for combo in combos]
    records = [{"seed": seed, **combo} for combo in combos for seed in seeds]

    seat, other, plans = options.seat, other_seat(options.seat), Plans()
    players: dict[str, Player] = {seat: Player(own.learner, own.per_run(records))}
    if rival:
        players[other] = Player(rival.learner, rival.per_run(records))
    elif game:
        fixed = fixed_opponent(opponent, game, other, records, len(seeds), plans)
        if game.seen_from(other).shape[1] > 1:
            players[other] = fixed

    unit, points = _points(options, game)
    config = {
        "env": env if isinstance(env, str) else "<object>",
        **{f"env.{name}": whole(value) for name, value in env_options.items()},
        **own.names,
        **_opponent_config(opponent, rival),
        "seeds": len(seeds) if seeds == list(range(len(seeds))) else seeds,
        **options.model_dump(exclude_none=True),
        unit: points[-1],
        "eval_every": options.eval_every or points[0],
        **{k: v for k, v in own.defaults(numeric=True).items() if k not in grid},
        **own.defaults(numeric=False),
        **{keyword: values if len(values) > 1 else values[0] for keyword, values in grid.items()},
        **({"settings": listed} if options.settings else {}),
    }
    rows = map(game.index, options.q_curves) if game else options.q_curves
    q_curves = tuple(checked_each("q_curves", list(rows), NonNegativeInt))
    config["q_curves"] = [str(game.states[row]) if game else row for row in q_curves]
    return Experiment(
        env=made,
        seat=seat,
        players=players,
        records=records,
        unit=unit,
        points=points,
        num_envs=options.num_envs,
        metrics=options.metrics,
        q_curves=q_curves,
        device=device,
        route=options.route,
        config=config,
        plans=plans,
        spaced_automatically=not options.eval_every,
    )


def choose_device(name: Any) -> torch.device:
    name = checked("device", str(name), Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")])
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "cpu" or (name == "auto" and not gpus):
        return torch.device("cpu")
    index = int(name.partition(":")[2]) if ":" in name else None  # None stands for them all
    if (index or 0) >= gpus:
        raise InputError(f"device {name!r} is missing: torch finds {gpus} CUDA devices here")
    return torch.device("cuda") if index is None else torch.device("cuda", index)


def _listed(
    entry: dict[str, Any],
    own: LearnerSetup,
    rival: LearnerSetup | None,
    grid: dict[str, list[float]],
) -> dict[str, float]:
    """One checked entry of `settings=`. It overrides plain keywords."""
    combination = {}
    for keyword, value in entry.items():
        setup = rival if rival and keyword.startswith(PREFIX) else own
        combination[keyword], *more = setup.numbers(keyword, value)
        if more or len(grid.get(keyword, ())) > 1:
            raise InputError(f"{keyword} is in an entry of settings, so it cannot also be a list")
    return combination


def _with_rival(
    combo: dict[str, float], defaults: dict[str, float], inherited: dict[str, str]
) -> dict[str, float]:
    """Inherited settings follow the learner's, run by run, unless they are given."""
    defaults = {
        key: combo[inherited[key]] if key in inherited else x for key, x in defaults.items()
    }
    return combo | {key: combo.get(key, x) for key, x in defaults.items()}


def _opponent_config(opponent: Any, rival: LearnerSetup | None) -> dict[str, Any]:
    if rival is None:
        return {"opponent": str(opponent) if isinstance(opponent, str | Path) else "<policy>"}
    names = {"opponent" if k == "learner" else PREFIX + k: name for k, name in rival.names.items()}
    own_numbers = {} if isinstance(opponent, str) else rival.defaults(numeric=True)
    return names | rival.defaults(numeric=False) | own_numbers


def _points(options: Options, game: MarkovGame | None) -> tuple[Unit, list[int]]:
    if options.steps and options.episodes:
        raise InputError("give steps or episodes, not both")
    unit: Unit = "episodes" if options.episodes else "steps"
    total = options.episodes or options.steps or DEFAULT_STEPS
    # Judging a policy costs up to ten steps for each cell of the game.
    affordable = total // (200 * prod(game.shape) if game else 1000)
    count = min(max(affordable, DEFAULT_POINTS[0]), DEFAULT_POINTS[1])
    return unit, points_until(
        total, options.eval_every or ceil(total / count), unit, options.num_envs
    )


def points_until(
    total: int, every: int, unit: Unit, num_envs: int, thinned: bool = False
) -> list[int]:
    """If `thinned`, the spacing doubles whenever it falls to a hundredth of the length so far."""
    if unit == "steps":  # all of a run's envs move together
        total, every = (-(-n // num_envs) * num_envs for n in (total, every))
    if not thinned and total / every > MAX_POINTS:
        raise InputError(f"eval_every={every} gives curves of more than {MAX_POINTS:,} points")
    points = [every]
    while points[-1] < total:
        every *= 2 if thinned and points[-1] >= DEFAULT_POINTS[1] * every else 1
        points.append(points[-1] + every)
    return [*points[:-1], total]
