"""The kinds of answer, and how replies are read. Each kind is a subclass of AnswerType, in the module of its name."""

from resbench.answers.registry import load_answer

__all__ = ["load_answer"]
