"""Going on with the run in a folder, to its end or beyond."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown_name
from ..games import MarkovGame
from ..games.markov_game import TENSORS
from . import folder as run_folder
from .code_marks import changed, check_files
from .conducting import conduct
from .config_file import refuse_objects, relocated, storable
from .configuring import points_until
from .experiment import Experiment
from .folder import About, Manifest
from .inputs import inputs_of, stored_inputs
from .options import CHANGEABLE, CLUSTER, may_change
from .resources import Piece
from .result import Result
from .shard import earliest_end
from .study import Study


def resume(folder: str | Path, progress: bool = True, **changes: Any) -> Result:
    """Finish the run in `folder`. More `steps` or `episodes` than it has extend it.

    `changes` may also say where it runs and how it is logged, as in `train`.
    """
    folder = Path(folder).expanduser()
    for name in changes:
        if not may_change(name):
            raise unknown_name("keyword of resume", name, CHANGEABLE)
    configs, about = _resumable(folder)
    check_files(about.code, about.base)
    for name in changes.keys() & {name for label in about.labels for name in label}:
        raise InputError(f"this run's batches differ in {name}, so a resume cannot change it")

    batches = []
    for config, inputs in zip(configs, stored_inputs(folder), strict=True):
        if changes.get("cluster", True) is None:
            config = {k: x for k, x in config.items() if not k.startswith(CLUSTER)}
        for unit in changes.keys() & {"steps", "episodes"} - config.keys():
            raise InputError(f"this run is not counted in {unit}")
        config |= changes
        given = {k: x for k, x in config.items() if not ("env" in inputs and k[:4] == "env.")}
        del given["eval_every"]  # `_as_begun` spaces the points
        given = relocated(given, about.base) | inputs
        refuse_objects(given, "call train as before, with resume=True")
        study = Study.of(given)
        (batch,) = study.batches
        batches.append(replace(batch, config=config))
    return _conducted(replace(study, batches=batches), folder, progress)


def continued(study: Study, folder: Path, progress: bool) -> Result:
    """For a call of `train` that must be the one that began the run."""
    configs, about = _resumable(folder)
    if len(configs) != len(study.batches):
        raise _differs(folder, "number of batches")
    for name in (name for name, mark in study.code.items() if about.code.get(name, mark) != mark):
        raise changed(name)
    for config, inputs, batch in zip(configs, stored_inputs(folder), study.batches, strict=True):
        then, now = storable(config), storable(batch.config)
        if batch.spaced_automatically:
            now["eval_every"] = then["eval_every"]
        for name in then | now:
            if then.get(name) != now.get(name) and not may_change(name):
                raise _differs(folder, name)
        for name, value in inputs_of(batch).items():
            if not _same(value, inputs.get(name)):
                raise _differs(folder, name)
    return _conducted(study, folder, progress)


def _differs(folder: Path, name: str) -> InputError:
    return InputError(f"the run in {folder} began with another {name}; choose another folder")


def _same(now: Any, then: Any) -> bool:
    if isinstance(now, MarkovGame) and isinstance(then, MarkovGame):
        return all(_same(getattr(now, name), getattr(then, name)) for name in TENSORS)
    return then is not None and now.shape == then.shape and now.allclose(then, 1e-12, 1e-15)


def _resumable(folder: Path) -> Manifest:
    manifest = run_folder.manifest_of(folder)
    if manifest.about.format < 2:
        raise InputError(
            f"{folder} has format 1, with no checkpoints; `tabrl run` on its config runs it anew"
        )
    if manifest.digest != manifest.about.digest:
        raise InputError(f"{folder / run_folder.CONFIG} has been edited; put it back to resume")
    return manifest


def _conducted(study: Study, folder: Path, progress: bool) -> Result:
    with run_folder.held(folder):
        configs, about = run_folder.manifest_of(folder)
        for package, now in run_folder.versions().items():
            if package in ("tabrl", "torch") and about.versions.get(package) != now:
                logging.getLogger("tabrl").warning(
                    f"The run began with {package} {about.versions.get(package)} and goes on with "
                    f"{now}, so its last bits may differ from an unbroken run's."
                )
        batches = [
            _as_begun(batch, config, about, number, folder)
            for number, (batch, config) in enumerate(zip(study.batches, configs, strict=True))
        ]
        study = replace(study, batches=batches, pieces=[Piece(*own) for own in about.shards])
        return conduct(study, folder, progress, about)


def _as_begun(
    batch: Experiment, config: dict[str, Any], about: About, number: int, folder: Path
) -> Experiment:
    """With the route, the names and the spacing of the points that it had."""
    if batch.unit not in config:
        raise InputError(f"this run is not counted in {batch.unit}")
    total, every, route = batch.points[-1], config["eval_every"], about.routes[number]
    thinned = number in about.spaced_automatically
    if total < config[batch.unit]:
        points = points_until(config[batch.unit], every, batch.unit, batch.num_envs, thinned)
        shards = (n for n, (own, *_) in enumerate(about.shards) if own == number)
        least = max(
            earliest_end(run_folder.checkpoint(folder, n), batch.unit, points) for n in shards
        )
        if total < least:
            raise InputError(
                f"{batch.unit} cannot go below {least:,}, since the run has got so far"
            )
    return replace(
        batch.labelled(about.labels[number]),
        route="compiled" if route == "cuda-graph" and batch.device.type == "cpu" else route,
        points=points_until(total, every, batch.unit, batch.num_envs, thinned),
        config=batch.config | {batch.unit: total, "eval_every": every},
    )
