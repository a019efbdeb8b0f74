"""TensorBoard: one of its runs for each setting, with means and intervals over the seeds."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary

from .statistics import mean_interval
from .sweep import seeds_per_setting, setting_names


class EventFile:
    """Opened only to append, since a `SummaryWriter` holds a thread and a file for each run."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._append([Event(wall_time=time.time(), file_version="brain.Event:2")])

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
    def __init__(self, folder: Path, records: list[dict[str, Any]]) -> None:
        self.files = [EventFile(folder / name) for name in setting_names(records)]
        self.seeds, self.laid_out = seeds_per_setting(records), False

    def log(self, steps: Sequence[int], curves: Mapping[str, Tensor]) -> None:
        """`curves` are `[runs, len(steps)]`, by tag. Q curves get no interval."""
        series, bands = {}, {}
        for tag, curve in curves.items():
            mean, low, high = mean_interval(curve.unflatten(0, (-1, self.seeds)).transpose(0, 1))
            series[tag] = mean
            if self.seeds > 1 and "q/" not in tag:
                bands[tag] = [tag, f"seeds_low/{tag}", f"seeds_high/{tag}"]
                series |= dict(zip(bands[tag][1:], (low, high), strict=True))
        if bands and not self.laid_out:
            charts = {tag: ["Margin", tags] for tag, tags in bands.items()}
            layout = summary.custom_scalars({"Mean and 95% interval over seeds": charts})
            self.files[0].write([(0, layout)])
            self.laid_out = True
        for setting, file in enumerate(self.files):
            file.scalars(steps, {tag: values[setting] for tag, values in series.items()})
