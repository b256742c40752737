"""The names of what can be read of a turn, and of its outcomes."""

OUTCOMES = ("valid", "invalid", "refused", "truncated", "out_of_steps", "error", "skipped", "omitted")
# No turn may have one of these names. A later reading is not reserved: a turn of its name hides the short form.
RESERVED_READINGS = (
    *("answered", "valid", "outcome", "answer", "correct", "ideal", "text", "input_tokens", "output_tokens"),
    *("label", "margin", "preferred", "scripted"),
)
READINGS = (*RESERVED_READINGS, "reasoning", "calls", "called", "steps", "logprobs", "probs", "mass", "expected")
