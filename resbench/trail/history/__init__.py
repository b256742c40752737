"""The earlier runs of a study: in its lock, its run log and its folders, and anywhere on this computer."""

from resbench.trail.history.search import EarlierRun, EarlierRuns
from resbench.trail.history.study import History

__all__ = ["EarlierRun", "EarlierRuns", "History"]
