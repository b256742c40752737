"""The kinds of answer: one module for each."""
