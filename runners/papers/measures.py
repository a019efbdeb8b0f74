"""What the tables of the papers on games have in common."""

from torch import Tensor

from ...games import MarkovGame
from ...planning import outcome_rates


def percent_won(game: MarkovGame, row: Tensor, col: Tensor) -> Tensor:
    """The row player's exact share of the decided games; NaN if none is decided."""
    rates = outcome_rates(game, row, col)
    decided = rates.win + rates.loss
    return 100 * (rates.win / decided).clamp(0, 1).where(decided > 1e-9, float("nan"))


def median_and_range(samples: Tensor, style: str) -> list[str]:
    return [f"{samples.quantile(0.5):{style}}", f"{samples.min():{style}}-{samples.max():{style}}"]
