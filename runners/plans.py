"""The plans of an experiment's game, which its opponent and its judges share."""

from ..games import MarkovGame
from ..planning import Plan, plan


class Plans:
    def __init__(self) -> None:
        self._made: dict[float, tuple[str, Plan]] = {}

    def of(self, game: MarkovGame, seat: str, gamma: float) -> Plan:
        """For `game` as `seat` sees it. One seat's plan serves the other, turned round."""
        if gamma not in self._made:
            self._made[gamma] = seat, plan(game, gamma)
        planner, made = self._made[gamma]
        q, value, row, col = (part.to(game.start.device) for part in made)
        return Plan(q, value, row, col) if planner == seat else Plan(-q.mT, -value, col, row)
