"""The kinds of answer, and how replies are read. Each kind is a module here with one subclass of AnswerType."""

from resbench.answers.registry import load_answer

__all__ = ["load_answer"]
