"""The LP of `simplex.py`, handed to HiGHS one game at a time. It suits few games, or large ones."""

import numpy as np
import torch
from torch import Tensor

from .certificate import duality_gap, normalise
from .simplex import solve_by_pivoting

TRUSTED_GAP = 1e-8
OPTIONS = {
    "output_flag": False,
    "presolve": "off",  # it finds nothing in a dense game
    "simplex_scale_strategy": 0,  # payoffs are in [1, 2] already
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


def solve_by_highs(unit: Tensor) -> tuple[Tensor, Tensor]:
    """Both strategies of float64 games `[m, n, games]` with payoffs in [0, 1], on the CPU.

    HiGHS misses a few games of nearly low rank, and those are pivoted.
    """
    unit = unit.detach()
    row, col = (normalise(torch.from_numpy(weights)) for weights in _weights(unit))
    missed = ~(duality_gap(unit, row, col) <= TRUSTED_GAP)
    if missed.any():
        row[:, missed], col[:, missed] = solve_by_pivoting(unit[..., missed])
    return row, col


def _weights(unit: Tensor) -> tuple[np.ndarray, np.ndarray]:
    import highspy  # not before it is needed, to keep start-up short

    m, n, count = unit.shape
    highs = highspy.Highs()
    for name, value in OPTIONS.items():
        highs.setOptionValue(name, value)
    sizes = n, m, m * n, highspy.MatrixFormat.kRowwise, highspy.ObjSense.kMaximize, 0.0
    columns = np.ones(n), np.zeros(n), np.full(n, np.inf)  # costs and bounds
    rows = np.full(m, -np.inf), np.ones(m)
    dense = np.arange(m, dtype=np.int32) * n, np.tile(np.arange(n, dtype=np.int32), m)
    row, col = np.zeros((m, count)), np.zeros((n, count))
    # By lists, since `torch.func` hands over tensors that NumPy cannot read.
    for number, game in enumerate(np.array((unit + 1).flatten(0, 1).T.tolist())):
        highs.passModel(*sizes, *columns, *rows, *dense, game, np.zeros(n, dtype=np.int32))
        highs.run()
        if (solution := highs.getSolution()).value_valid and solution.dual_valid:
            row[:, number], col[:, number] = solution.row_dual, solution.col_value
    return row, col
