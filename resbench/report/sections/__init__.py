"""The sections of a report. summary.py chooses and orders them for the terminal, report.md and report.html."""
