"""TensorBoard: one of its runs for each setting, with means and intervals over the seeds."""

import math
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from zlib import crc32

import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary

from .gathering import Gatherer
from .options import StudyOptions
from .statistics import mean_interval
from .sweep import seeds_per_setting, setting_names, swept_values

EVENTS = "events.out.tfevents."
SIDES = "learner", "opponent"  # tags that get a band; Q curves and the like do not
LOG_SECONDS = 3
LONGEST_NAME = 120


class EventFile:
    """Opened only to append, since a `SummaryWriter` holds a thread and a file for each run."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.laid_out = folder / f"{EVENTS}{time.time_ns()}", False
        # The mark of a start makes a running TensorBoard forget the files that this one replaces.
        start = Event(wall_time=time.time(), session_log=SessionLog(status=SessionLog.START))
        self._append([Event(wall_time=time.time(), file_version="brain.Event:2"), start])

    def write(self, summaries: Iterable[tuple[int, Summary]]) -> None:
        self._append(Event(wall_time=time.time(), step=step, summary=s) for step, s in summaries)

    def scalars(self, steps: Sequence[int], series: Mapping[str, Tensor]) -> None:
        """All the values of a step go in one event, which is ten times faster than one each."""
        rows = zip(*(values.tolist() for values in series.values()), strict=True)
        self.write(
            (step, _scalar_summary(zip(series, row, strict=True)))
            for step, row in zip(steps, rows, strict=bool(series))
        )

    def text(self, tag: str, markdown: str) -> None:
        self.write([(0, summary.text(tag, markdown))])

    def image(self, tag: str, encoded: bytes) -> None:
        """A PNG, or an animated GIF."""
        picture = Summary.Image(encoded_image_string=encoded)
        self.write([(0, Summary(value=[Summary.Value(tag=tag, image=picture)]))])

    def _append(self, events: Iterable[Event]) -> None:
        with self.path.open("ab") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())


def _scalar_summary(values: Iterable[tuple[str, float]]) -> Summary:
    finite = [(tag, value) for tag, value in values if math.isfinite(value)]
    return Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in finite])


class Board:
    """It starts from an empty folder, so that a resumed run has no point twice."""

    def __init__(self, folder: Path, gatherers: list[Gatherer], options: StudyOptions) -> None:
        self.folder, self.options = folder, options
        records = [record for gatherer in gatherers for record in gatherer.experiment.records]
        self.seeds = [record["seed"] for record in records[: seeds_per_setting(records)]]
        self.values = swept_values(records)
        self.names = _folder_names(setting_names(self.values, ","))
        self.places = [
            (gatherer, slice(first, first + len(self.seeds)))
            for gatherer in gatherers
            for first in range(0, gatherer.runs, len(self.seeds))
        ]
        # HParams would merge like-named settings of two experiments.
        self.mark = f"{crc32(bytes(folder.absolute())):08x}"
        self.files: dict[int, EventFile] = {}
        self.show(range(len(self.places)))

    def show(self, settings: Sequence[int]) -> None:
        """Keep the first of these settings, and no others."""
        settings = settings[: self.options.board_settings]
        if {*settings} == self.files.keys():
            return
        _clear(self.folder)
        self.files = {number: EventFile(self.folder / self.names[number]) for number in settings}
        self.seed_files = {
            number: [
                EventFile(self.folder / "seeds" / self.names[number] / f"seed={seed}")
                for seed in self.seeds[: self.options.board_seeds]
            ]
            for number in settings
        }
        for number, file in self.files.items():
            gatherer, runs = self.places[number]
            record = gatherer.experiment.records[runs.start]
            fixed = {key: x for key, x in record.items() if key != "seed"}
            hparams = self.values[number] or fixed | {"seeds": len(self.seeds)}
            file.write([(0, hparams_pb(hparams, trial_id=f"{self.names[number]} #{self.mark}"))])
        self.logged = dict.fromkeys(settings, 0)
        self.banded: list[str] = []
        self.logged_at = -math.inf

    def log_now_and_then(self) -> None:
        if time.monotonic() - self.logged_at >= LOG_SECONDS:
            self.log()

    def log(self) -> None:
        """The points that all the seeds of a setting have reached since the last call."""
        for number, file in self.files.items():
            gatherer, runs = self.places[number]
            window = slice(self.logged[number], int(gatherer.filled[runs].min()))
            if window.stop <= window.start or not (tagged := gatherer.tagged()):
                continue
            self.logged[number], self.logged_at = window.stop, time.monotonic()
            steps = gatherer.experiment.points[window]
            curves = torch.stack([curve[runs, window] for curve in tagged.values()], 1)
            mean, low, high = (dict(zip(tagged, x, strict=True)) for x in mean_interval(curves))
            banded = [tag for tag in tagged if len(self.seeds) > 1 and tag.split("/")[0] in SIDES]
            self._lay_out(banded)
            ends = {f"seeds_low/{tag}": low[tag] for tag in banded}
            ends |= {f"seeds_high/{tag}": high[tag] for tag in banded}
            file.scalars(steps, mean | ends)
            for own, curve in zip(self.seed_files[number], curves, strict=False):
                own.scalars(steps, dict(zip(tagged, curve, strict=True)))

    def log_final(self, setting: int, tag: str, value: Tensor) -> None:
        end = self.places[setting][0].experiment.points[-1]
        self.files[setting].scalars([end], {tag: value.view(1)})

    def _lay_out(self, tags: list[str]) -> None:
        if new := [tag for tag in tags if tag not in self.banded]:
            charts = {t: ["Margin", [t, f"seeds_low/{t}", f"seeds_high/{t}"]] for t in new}
            layout = summary.custom_scalars({"Mean and 95% interval over seeds": charts})
            # TensorBoard reads one layout from each of its runs, and merges them.
            free = [file for file in self.files.values() if not file.laid_out]
            for file in free[:1]:
                file.write([(0, layout)])
                file.laid_out = True
            self.banded += new


def _folder_names(names: list[str]) -> list[str]:
    """A setting's values may hold slashes, or be longer than a file's name may be."""
    safe = [re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)[:LONGEST_NAME] for name in names]
    distinct = len({name.lower() for name in safe}) == len(safe)
    return safe if distinct else [f"{number},{name}" for number, name in enumerate(safe)]


def _clear(folder: Path) -> None:
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.name.startswith(EVENTS):
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
