"""The soft backup: a state is worth the value of its entropy-regularised matrix game."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory, SharedTable
from ..solvers import UnsolvedGameError, soft
from ..solvers.compiling import stored
from .minimax import MASKS
from .parts import Backup, Changes, Positive, Sizes, View

STEPS_PER_CALL = 2
SETTLED = 1e-3  # the size of a last Newton step, which leaves about its square
BARRED = 50  # how far below the others an illegal action's logit is put


@dataclass
class SoftMinimax(Backup):
    """Each player is paid `temperature` times its entropy, so strategies are smooth in Q.

    With one player, this is soft Q-learning. With two, each state's logits are kept, and Newton's
    method goes on from them when Q changes. A run stays busy until its game is solved.
    """

    temperature: Positive = 0.01
    joint = True

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout, (rows, m, n) = sizes.layout, sizes.q
        if n == 1:
            return {}
        return {
            "value": layout.table(rows, fill=sizes.q_init),
            "logits": layout.table(rows, m + n),
            "solving": layout.register(sizes.changes, layout.envs, dtype=torch.int64),
            "busy": layout.register(dtype=torch.int64),  # the Newton steps taken on this move
            "unsolved": layout.register(dtype=torch.int64),
            **{
                name: SharedTable(mask.double().contiguous())
                for name in MASKS
                if (mask := getattr(layout.declared, name)) is not None
            },
        }

    def _logits(self, view: View) -> Tensor:
        layout = view.context.layout
        alone = layout.other_actions == 1
        logits = view.q[:, 0] / self.temperature if alone else view.read("logits")[: layout.actions]
        return torch.where(view.legal, logits, -torch.inf)

    def value(self, view: View) -> Tensor:
        if view.context.layout.other_actions == 1:
            return self.temperature * self._logits(view).logsumexp(0)
        return view.read("value")

    def policy(self, view: View) -> Tensor:
        return self._logits(view).softmax(0)

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        context = view.context
        if context.layout.other_actions == 1:
            return
        context["solving"].set(changes.cell[0])  # a busy run stays on the rows of its last move
        rows, context = context["solving"].get(), context.working()
        game, logits = stored(context["q"][rows] / self.temperature), context["logits"][rows]
        span = stored(game.amax(1).amax(0) - game.amin(1).amin(0))
        if (legal := _mask(view, "legal", rows)) is not None:
            game = game - torch.where(legal, 0.0, span + BARRED)[:, None]
        if (legal := _mask(view, "other_legal", rows)) is not None:
            game = game + torch.where(legal, 0.0, span + BARRED)

        taken = context["busy"].get()
        for _ in range(STEPS_PER_CALL):
            logits, size = soft.newton_step(game, span, stored(logits), taken, soft.by_elimination)
        logits = stored(logits)
        context["logits"][rows] = logits
        context["value"][rows] = self.temperature * soft.value(game, 1, logits)

        unsettled = torch.where(size <= SETTLED, 0, 1).amax(1).amax(0)
        exhausted = torch.where(taken >= soft.STEP_LIMIT, unsettled, 0)
        context["busy"].set((unsettled - exhausted) * (taken + STEPS_PER_CALL))
        context["unsolved"].add(exhausted)

    def check(self, context: Context) -> None:
        if "unsolved" in context.memory and context["unsolved"].data.any():
            runs = context["unsolved"].data.nonzero().flatten()[:10].tolist()
            raise UnsolvedGameError(
                f"the soft solver failed on a game in runs {runs}; keep the temperature above a "
                "millionth of the range of Q"
            )


def _mask(view: View, name: str, rows: Tensor) -> Tensor | None:
    """bool `[actions, *rows.shape]`: as the game declared it, or else as the env just showed it."""
    if name in view.context.memory:
        return view.context[name][rows] > 0
    return None if (seen := getattr(view.observation, name)) is None else seen[:, None]
