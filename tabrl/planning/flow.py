"""What accumulates along a Markov chain: the `x` with `x = income + F x`, for its flow `F`."""

import torch
from torch import Tensor

DENSE_STATES = 200  # past this, a states x states matrix is never built
FACTORED_STATES = 5000  # past this, sparse factors might fill the memory
TERMS = 300


def accumulated(flow: Tensor, next_state: Tensor, income: Tensor) -> Tensor:
    """`flow` `[N, S, ways]` holds the discounted chances of `next_state` `[S, ways]`.

    `income` and the result are `[N, S]`. On a large chain it is approximate, as Newton allows.
    """
    states = len(next_state)
    if states <= DENSE_STATES:
        system = torch.eye(states).to(flow).repeat(len(flow), 1, 1)
        system.scatter_add_(2, next_state.expand_as(flow), -flow)
        return torch.linalg.solve_ex(system, income).result

    chain, state, way = flow.nonzero(as_tuple=True)
    source, target = chain * states + state, chain * states + next_state[state, way]
    chance, term = flow[chain, state, way], income.flatten()
    total, first = term.clone(), term.abs().max()
    for count in range(1, TERMS):
        term = torch.zeros_like(term).index_add_(0, source, chance * term.index_select(0, target))
        total += term
        if count % 10 == 0 and term.abs().max() <= 1e-3 * first:
            break
    if states <= FACTORED_STATES and term.abs().max() > first / 10:
        total = _by_factors(chance, source, target, income.flatten())
    return total.view_as(income)


def _by_factors(chance: Tensor, source: Tensor, target: Tensor, income: Tensor) -> Tensor:
    from scipy import sparse

    size, (chances, *cells) = len(income), (x.cpu().numpy() for x in (chance, source, target))
    system = sparse.eye_array(size, format="csc") - sparse.csc_array((chances, cells), (size, size))
    return torch.from_numpy(sparse.linalg.spsolve(system, income.cpu().numpy())).to(income)
