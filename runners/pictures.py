"""Pictures of what a learner on a stepped env holds, for TensorBoard."""

from io import BytesIO

from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from torch import Tensor

from ..fuzzy.plotting import plot_sets
from ..learners.fuzzy_encoder import Fuzzy, partitions_for
from .board import Board
from .result import Result

MAX_SETTINGS = 32


def png(figure: Figure) -> bytes:
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def log_pictures(board: Board, result: Result) -> None:
    encoder = getattr(result.learner, "encoder", None)
    if isinstance(encoder, Fuzzy) and result.spaces and (box := result.spaces.box):
        partitions = partitions_for(box, encoder.sets, encoder.shape)
        board.files[0].image("learner_pictures/sets", png(plot_sets(partitions, box.names)))
    if "visits" in result.tables:
        means = result.tables["visits"].double().unflatten(0, (-1, board.seeds)).mean(1)
        for file, visits in zip(board.files[:MAX_SETTINGS], means, strict=False):
            file.image("learner_pictures/visits", png(_visits(visits)))


def _visits(visits: Tensor) -> Figure:
    figure = Figure(figsize=(7, 2.2), layout="constrained")
    axes = figure.subplots()
    scale = LogNorm(0.1, max(10, float(visits.max())))
    image = axes.imshow(visits.T.numpy(), aspect="auto", norm=scale, interpolation="nearest")
    axes.set(xlabel="row of the table", ylabel="action", title="Mean visits; white is untried")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.colorbar(image)
    return figure
