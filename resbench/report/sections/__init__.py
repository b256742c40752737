"""The sections of a report. summary.py chooses and orders them for the terminal, report.md and report.html."""

from resbench.report.sections.history import amendments as amendments
