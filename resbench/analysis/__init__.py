"""From a run's replies to metrics and labels."""

from resbench.analysis.changes import changes_used

__all__ = ["changes_used"]
