"""A learned policy and its values, drawn on the game's board or else as a table."""

from collections import defaultdict
from math import ceil

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor

from ...games.board import Board
from ..ranking import Ranking, Setting
from ..result import Result
from .figures import plain

PANELS = 8
CELLS_DRAWN = 2500
ROWS_DRAWN = 2000
RARE = 0.02  # an action less likely than this gets no arrow


def policy_figure(setting: Setting, ranking: Ranking | None) -> Figure | None:
    """Of the setting's median run, since no run learned the mean of their policies."""
    batch, costs = setting.batch, ranking.costs(setting) if ranking else torch.zeros(1)
    run = setting.runs.start + int(costs.argsort(stable=True)[(len(costs) - 1) // 2])
    policy, value = batch.policy[run], _values(batch, run)
    if not len(policy) or not policy.isfinite().all():
        return None
    board = batch.game and batch.game.board
    if board and len(board.background) * len(board.background[0]) <= CELLS_DRAWN:
        figure = _on_the_board(board, batch.seat, policy, value)
    else:
        figure = _as_a_table(policy[:ROWS_DRAWN], value[:ROWS_DRAWN])
    figure.suptitle(plain(f"{setting.name[:80]}; seed {batch.runs[run]['seed']}"), size="medium")
    return figure


def _values(result: Result, run: int) -> Tensor:
    """The learner's own estimates, or NaN if it keeps none."""
    policy = result.policy[run]
    if "value" in result.tables and result.tables["value"][run].shape == policy.shape[:1]:
        return result.tables["value"][run]
    if "q" not in result.tables or result.q[run].shape[:2] != policy.shape:
        return torch.full(policy.shape[:1], torch.nan)
    return (policy[..., None] * result.q[run].view(*policy.shape, -1)).sum(1).amin(1)


def _as_a_table(policy: Tensor, value: Tensor) -> Figure:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    image = above.imshow(
        policy.T.numpy(), "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    above.set(ylabel="action", yticks=range(0, policy.shape[1], ceil(policy.shape[1] / 8)))
    below.plot(value, ".", markersize=4)
    below.set(xlabel="row of the table", ylabel="value")
    figure.colorbar(image, label="probability")
    return figure


def _on_the_board(board: Board, seat: str, policy: Tensor, value: Tensor) -> Figure:
    sides = [(board.row_cells, board.row_moves), (board.col_cells, board.col_moves)]
    (cells, moves), (others, _) = sides if seat == "row" else sides[::-1]
    assert cells is not None
    assert moves is not None
    panels = defaultdict(list)
    for state, scene in enumerate(board.scenes):
        panels[scene, () if others is None else tuple(others[state].tolist())].append(state)
    keys = sorted(panels)
    keys = [keys[n] for n in np.unique(np.linspace(0, len(keys) - 1, PANELS).round().astype(int))]

    height, width = len(board.background), len(board.background[0])
    across = min(len(keys), 4)
    down = ceil(len(keys) / across)
    tall = min(4, 6.8 / across * height / width)
    figure = Figure(figsize=(8, 0.4 + down * (tall + 0.35)), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False).flatten()
    scale = Normalize(*value.nan_to_num().aminmax())  # type: ignore[arg-type]
    for axes in grid:
        axes.set_axis_off()
    for axes, (scene, other) in zip(grid, keys, strict=False):
        states = panels[scene, other]
        heat = np.full((height, width), np.nan)
        heat[*cells[states].T.numpy()] = value[states].numpy()
        image = axes.pcolormesh(
            np.arange(width), np.arange(height), heat, cmap="RdYlGn", norm=scale, alpha=0.6
        )
        axes.set(aspect="equal", ylim=(height - 0.5, -0.5))
        axes.set_title(plain(scene), size="small")
        _draw_field(axes, board.background, other)
        _draw_actions(axes, cells[states], moves[states], policy[states])
    if value.isfinite().any():
        figure.colorbar(image, ax=grid, label="learned value", shrink=0.8)
    return figure


def _draw_field(axes: Axes, background: list[str], other: tuple[int, ...]) -> None:
    height, width = len(background), len(background[0])
    axes.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, "lightgrey", linewidth=0.6)
    axes.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, "lightgrey", linewidth=0.6)
    marks = np.array([list(row) for row in background])
    if (walls := marks == "#").any():
        shade = np.where(walls, 0.7, np.nan)
        axes.pcolormesh(np.arange(width), np.arange(height), shade, cmap="Greys", vmin=0, vmax=1)
    for row, column in np.argwhere(~walls & (marks != ".")):
        mark = plain(marks[row, column])
        axes.text(column - 0.42, row - 0.42, mark, va="top", size="x-small", color="dimgrey")
    if other:
        axes.plot(other[1], other[0], "X", color="firebrick", markersize=10)


def _draw_actions(axes: Axes, cells: Tensor, moves: Tensor, policy: Tensor) -> None:
    """An arrow's length is its probability, and a ring's area that of the actions that stay."""
    still = (moves == 0).all(-1)
    state, action = (~still & (policy > RARE)).nonzero().T
    rows, columns = cells[state].T
    down, right = (0.45 * moves[state, action].sign() * policy[state, action, None]).T
    if len(state):
        axes.quiver(columns, rows, right, down, angles="xy", units="xy", scale=1, width=0.035)
    for (row, column), share in zip(cells.tolist(), (policy * still).sum(1).tolist(), strict=True):
        if share > RARE:
            axes.add_patch(Circle((column, row), 0.2 * share**0.5, fill=False))
