"""How replies are read differently from earlier versions."""

from resbench.methods import MethodChange
from resbench.version import SINCE_0_2

REASONING = MethodChange(
    SINCE_0_2,
    "Reasoning in <thinking> or [THINK] tags, or that has only its closing tag, is no longer read as the reply.",
)
SPELLINGS = MethodChange(
    SINCE_0_2, "An answer may be written in full-width characters, and a number in scientific notation."
)
PROSE = MethodChange(
    SINCE_0_2, "With `anywhere`, a marked final answer wins, and a denied or incidental mention is no answer."
)
PATTERN = MethodChange(
    SINCE_0_2,
    "A pattern takes its last match, passes over a quoted example, "
    "and never gives a piece of a word, a number, a range or an alternative. "
    "A captured number is compared with the ideal by its value.",
)
LOGPROBS = MethodChange(
    SINCE_0_2, "Log-probabilities are read at the answer's token, and provider local leaves out the end token."
)
