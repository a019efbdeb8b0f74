"""Pictures for TensorBoard of what the best settings have learned."""

from io import BytesIO

from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from torch import Tensor

from ..fuzzy.plotting import plot_sets
from ..learners.adaptive_fuzzy import AdaptiveFuzzyQ
from ..learners.fuzzy_encoder import Fuzzy, partitions_for
from .board import Board
from .ranking import Ranking, Setting
from .report.policy import policy_figure

VISITS_SHOWN = 32
POLICIES_SHOWN = 3  # a picture takes a few tenths of a second


def png(figure: Figure) -> bytes:
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def log_pictures(board: Board, settings: dict[int, Setting], ranking: Ranking | None) -> None:
    """`settings` are those on the board, by number, the best first."""
    drawn = []
    for place, (number, setting) in enumerate(settings.items()):
        file, batch = board.files[number], setting.batch
        encoder = getattr(batch.learner, "encoder", None)
        box = batch.spaces and batch.spaces.box
        if isinstance(encoder, Fuzzy) and box and batch not in drawn:
            partitions = partitions_for(box, encoder.sets, encoder.shape)
            file.image("learner_pictures/sets", png(plot_sets(partitions, box.names)))
            drawn.append(batch)
        if isinstance(batch.learner, AdaptiveFuzzyQ) and box and place < POLICIES_SHOWN:
            learned = plot_sets(batch.sets(setting.runs.start), box.names)
            file.image("learner_pictures/sets_learned", png(learned))
        if "visits" in batch.tables and place < VISITS_SHOWN:
            visits = batch.tables["visits"][setting.runs].double().mean(0).flatten(1)
            file.image("learner_pictures/visits", png(_visits(visits)))
        if place < POLICIES_SHOWN and (figure := policy_figure(setting, ranking)):
            file.image("learner_pictures/policy_and_value", png(figure))


def _visits(visits: Tensor) -> Figure:
    figure = Figure(figsize=(7, 2.2), layout="constrained")
    axes = figure.subplots()
    scale = LogNorm(0.1, max(10, float(visits.max())))
    image = axes.imshow(visits.T.numpy(), aspect="auto", norm=scale, interpolation="nearest")
    axes.set(xlabel="row of the table", ylabel="action", title="Mean visits; white is untried")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.colorbar(image)
    return figure
