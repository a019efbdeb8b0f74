"""The run folder: making it, and reading back what it says about its experiment."""

import json
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import torch
from pydantic import BaseModel

from ..checks import checked
from ..engine.routes import Route
from ..errors import InputError
from . import config_file
from .combined import batch_configs, joined, joint_config
from .files import locked, save_tensors, write
from .options import may_change
from .result import Result
from .result_file import read_batches
from .sweep import whole

FORMAT = 2
CONFIG, TABLE, RESULT, REPORT = "config.toml", "results.csv", "result.pt", "report.html"
BOARD, CHECKPOINTS, FIGURES, JOBS = "tensorboard", "checkpoints", "report", "cluster"
INPUTS = f"{CHECKPOINTS}/inputs.pt"
NAMES = CONFIG, TABLE, RESULT, REPORT, BOARD, CHECKPOINTS, FIGURES, JOBS
PACKAGES = "tabrl", "torch", "numpy", "gymnasium", "ale-py", "cvxpylayers"


class About(BaseModel):
    format: int = FORMAT
    routes: list[Route]  # of each batch
    labels: list[dict[str, Any]] = []  # what sets each apart, in `result.runs`
    shards: list[tuple[int, int, int]] = []  # the batch, its first run, and the run after its last
    spaced_automatically: list[int] = []  # the batches that were given no `eval_every`
    directory: str = "."  # that relative paths start from
    code: dict[str, str] = {}
    digest: str = ""  # of the keywords that decide what is learned
    device: str = ""
    versions: dict[str, str] = {}

    @property
    def base(self) -> Path:
        """On another machine, relative paths start from the current directory."""
        return Path(self.directory if Path(self.directory).is_dir() else ".")


class Manifest(NamedTuple):
    configs: list[dict[str, Any]]  # of each batch
    about: About

    @property
    def digest(self) -> str:
        fixed = [{k: x for k, x in own.items() if not may_change(k)} for own in self.configs]
        text = json.dumps(config_file.storable(fixed), sort_keys=True)
        return sha256(text.encode()).hexdigest()[:16]

    def dumps(self) -> bytes:
        about = self.about.model_dump() | {"digest": self.digest}
        return config_file.dumps(joint_config(self.configs) | {"about": about})


def check_free(folder: Path, names: Iterable[str] = NAMES) -> None:
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"out must be a folder, and {path} is a file")
    for name in names:
        if (folder / name).exists():
            held = f"a run ({name}); resume it, or" if name == CONFIG else f"{name};"
            raise InputError(f"{folder} already holds {held} choose another folder")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device) if torch.cuda.is_available() else "cuda"
    return f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()})"


def create(folder: Path, manifest: Manifest, inputs: list[dict[str, Any]]) -> None:
    """It is made aside and moved in, so that it can be resumed from the moment that it exists."""
    existed = folder.is_dir()
    aside = (folder if existed else folder.absolute().parent) / f".tabrl-{uuid4().hex}"
    try:
        (aside / CHECKPOINTS).mkdir(parents=True)
        save_tensors(aside / INPUTS, inputs)
        write(aside / CONFIG, manifest.dumps())
        try:
            for name in (CHECKPOINTS, CONFIG) if existed else ("",):
                (aside / name).rename(folder / name)
        except OSError:
            check_free(folder)  # of two processes, one fails
            raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    with locked(folder / CHECKPOINTS / "folder.lock", str(folder)):
        yield


def checkpoint(folder: Path, shard: int) -> Path:
    return folder / CHECKPOINTS / f"shard-{shard}.pt"


def manifest_of(folder: Path, name: str = CONFIG) -> Manifest:
    path = folder / name
    if not path.is_file():
        raise InputError(f"{folder} holds no run: it has no {CONFIG}")
    try:
        config = config_file.read(path)
        about = config.pop("about")
        if (written := int(about["format"])) == 1:
            config |= dict.fromkeys(about.get("none", ()))
            about = {"format": 1, "routes": [about["route"]]}
        if written <= FORMAT:
            configs = [
                {key: whole(x) if key.startswith("env.") else x for key, x in own.items()}
                for own in batch_configs(config)
            ]
            return Manifest(configs, checked("", about, About))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    raise InputError(f"{folder} has format {written}, which needs a newer tabrl")


def load(folder: str | Path) -> Result:
    """What `train(out=folder)` returned. Labels that are not numbers come back as text."""
    folder = Path(folder).expanduser()
    configs, about = manifest_of(folder)
    if not (folder / RESULT).is_file():
        raise InputError(f"the run in {folder} has not finished; `tabrl resume` goes on with it")
    return joined(read_batches(folder / RESULT, configs, about.routes))
