"""A table as LaTeX, in which nobody's text can become a command."""

from __future__ import annotations

import re
from collections.abc import Iterable

from resbench.report.document import RichText, Table, plain_text
from resbench.text import one_line, visible

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&{}"},
        "_": r"\_\hspace{0pt}",  # a long name may break here
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"$\sim$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "–": "--",
        "✓": "",
        "✗": "",
        "×": r"$\times$",
        '"': r"\texttt{\char34}",
    }
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
_BEYOND_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿČčŁłŒœŠšŽž‘’“”—…·°£§±]")
_LONGEST_UNWRAPPED = 26  # characters in a column; a wider one wraps


def as_latex(table: Table, caption: str, label: str) -> str:
    """A `table` environment, scaled down if it is wider than the line. `label` must hold no special character."""
    alignments = "".join(_alignment(table, column) for column in range(len(table.header)))
    lines = [
        r"% Written by resbench. Needs \usepackage{array,booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small\setlength{\belowcaptionskip}{6pt}",
        rf"\caption{{{_escape(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _row(table.header),
        r"\midrule",
        *map(_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(table: Table, column: int) -> str:
    if any(len(plain_text(row[column])) > _LONGEST_UNWRAPPED for row in table.rows):
        return r">{\raggedright\arraybackslash}p{15em}"
    return "l" if column < table.text_columns else "r"


def _row(cells: Iterable[RichText]) -> str:
    return " & ".join(_escape(plain_text(cell)) for cell in cells) + r" \\"


def _escape(text: str) -> str:
    escaped = _MINUS.sub("−", one_line(visible(text))).translate(_ESCAPES)
    return _BEYOND_PDFLATEX.sub(_where_unicode_is_known, escaped)


def _where_unicode_is_known(match: re.Match[str]) -> str:
    """XeLaTeX and LuaLaTeX set the character. pdfLaTeX would stop at it, so it prints its number."""
    return rf"\ifdefined\Umathchar {match[0]}\else[U+{ord(match[0]):04X}]\fi{{}}"
