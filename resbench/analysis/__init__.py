"""From a run's replies to metrics and labels."""
