"""moving: use plan/answer_checks."""

from resbench.answers.probabilities import alike_at_the_start as alike_at_the_start
