"""The kinds of metric: one module for each estimator."""
