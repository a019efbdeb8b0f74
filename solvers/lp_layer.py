"""The maximin LP as a differentiable cvxpylayers layer."""

import threading
import warnings
from functools import lru_cache
from typing import Any

from torch import Tensor

from .certificate import normalise

# The back end reads tolerances only when the layer is built.
TOLERANCES = {"ipm_settings": {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}}

_one_caller = threading.Lock()  # layers are not thread-safe


# Layers cannot be copied or pickled, so they live here and never in a learner.
@lru_cache(maxsize=32)
def _layer(m: int, n: int) -> Any:
    import cvxpy as cp  # over a second, so not before it is needed
    from cvxpylayers.torch import CvxpyLayer

    payoff = cp.Parameter((m, n))
    row, value = cp.Variable(m), cp.Variable()
    guarantee = payoff.T @ row >= value
    # Written as a plain bound, `row >= 0` makes the back end carry state from call to call.
    problem = cp.Problem(cp.Maximize(value), [guarantee, cp.sum(row) == 1, 2 * row >= 0])
    col = guarantee.dual_variables[0]
    return CvxpyLayer(problem, [payoff], [row, col], solver_args=TOLERANCES)


def solve_by_layer(unit: Tensor) -> tuple[Tensor, Tensor]:
    """Both strategies of float64 games `[m, n, games]` with payoffs in [0, 1], on the CPU."""
    with _one_caller, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Batch size has changed")  # ours is the caller's to pick
        row, col = _layer(*unit.shape[:2])(unit.movedim(-1, 0).cpu().contiguous())
    return normalise(row.T.to(unit.device)), normalise(col.T.to(unit.device))
