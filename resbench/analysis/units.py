from typing import Any  # moving

from resbench.analysis import scorer  # moving


class Scorer(scorer.Scorer):  # moving
    def row(self, conversations: Any) -> Any:
        return (self.score(conversations).exclusions,)
