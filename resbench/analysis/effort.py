"""Counts work, so that searches and simulations stop at the same point on every machine."""


class Effort:
    """Work done, roughly in microseconds. A clock would make results that `verify` could not recompute."""

    def __init__(self) -> None:
        self.spent = 0.0

    def spend(self, amount: float) -> None:
        """Counts this much more."""
        self.spent += amount


class Allowance:
    """A share of effort, counted from now."""

    def __init__(self, effort: Effort, amount: float) -> None:
        self._effort = effort
        self._limit = effort.spent + amount

    @property
    def left(self) -> float:
        """What remains. It is below 0 once the allowance is overspent."""
        return self._limit - self._effort.spent
