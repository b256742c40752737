"""Puts report.html together, with the files beside it that a large run needs."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from markupsafe import Markup

from resbench.report import summary
from resbench.report.document import Block, Box, Heading, Paragraph
from resbench.report.exhibits import Exhibits, source_line
from resbench.report.html.explorer import Explorer
from resbench.report.html.markup import HtmlWriter, as_markup, contents_list
from resbench.report.html.packing import Pack
from resbench.report.html.unit_lists import UnitLists
from resbench.report.run_report import RunReport
from resbench.report.units import excluded_rows
from resbench.text import listing

PAGE = "report.html"
DATA_FOLDER = "report-data"
# Of JSON, which packs to about 20 MB at most. It is measured unpacked, since builds of zlib differ.
MOST_BYTES_INSIDE = 30_000_000

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("dom.js", "data.js", "conversation.js", "units.js", "grid.js", "viewer.js", "start.js")  # one module

File = tuple[str, Iterable[str]]  # its path inside the run, and its text in chunks that each end a line


def page_files(report: RunReport) -> Iterator[File]:
    """The data files, if the run is large, then the page. Until a run has ended, that holds no reply and no score."""
    writer = HtmlWriter(source_line(report))
    if not report.has_ended:
        yield PAGE, _page(report, writer.write(summary.full_report(report)), script="")
        return

    explorer = Explorer(report)
    packs = _packs(report, explorer)
    inside, is_large = _first_packs(packs)
    if is_large:
        for pack in chain(inside, packs):
            yield f"{DATA_FOLDER}/{pack.name}.js", [pack.as_script()]
        inside = []

    exhibits = Exhibits(report, explorer.index)
    findings = list(summary.findings(report, exhibits))
    introduction = list(_explorer_introduction(report, is_large))
    record = list(summary.record(report))
    main = [
        writer.write(summary.overview(report)),
        contents_list([*findings, *introduction, *record]),
        writer.write([*findings, *introduction]),
        Markup(_asset("explorer.html")),
        writer.write(record),
    ]
    script = "".join(map(_asset, _SCRIPTS))
    yield PAGE, _page(report, Markup("\n").join(main), script, inside)


def _packs(report: RunReport, explorer: Explorer) -> Iterator[Pack]:
    lists = UnitLists(report)
    yield from explorer.blocks()
    yield from explorer.images()
    yield from lists.packs()
    yield explorer.index_pack(excluded_rows(report), lists.descriptions())


def _first_packs(packs: Iterator[Pack]) -> tuple[list[Pack], bool]:
    """All of them, or those up to the first that does not fit inside the page, and whether one did not."""
    taken = []
    size = 0
    for pack in packs:
        taken.append(pack)
        size += pack.unpacked_size
        if size > MOST_BYTES_INSIDE:
            return taken, True
    return taken, False


def _explorer_introduction(report: RunReport, is_large: bool) -> Iterator[Block]:
    protocol = report.plan.protocol
    yield Heading("Conversations", anchor="conversations")
    text = "A row is a set, and each entry is one conversation with its answer."
    if judged := [turn.name for turn in protocol.turns if turn.judge]:
        text += f" The answers to {listing(judged)} are model-labelled."
    yield Paragraph(text)
    hint = "Select an entry to read it, or a scenario to read its conditions side by side. Arrow keys move on."
    if is_large:
        hint += f" The conversations are in the folder {DATA_FOLDER}, which must stay beside this page."
    yield Box("on-screen", [Paragraph(hint)])


def _page(report: RunReport, main: Markup, script: str, packs: Sequence[Pack] = ()) -> Iterator[str]:
    style = _asset("report.css")
    # 'strict-dynamic' lets the page's own script, and nothing else, load the files beside it.
    scripts = f"{_allowed(script)} 'strict-dynamic'" if script else "'none'"
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {scripts}; img-src data:"
    yield _asset("page.html").format(
        policy=f"{policy}; base-uri 'none'; form-action 'none'",
        title=as_markup(report.results["protocol"]["title"]),
        style=style,
        folder=DATA_FOLDER,
        main=main,
    )
    yield from (pack.as_element() for pack in packs)
    if script:
        yield f'<script type="module">{script}</script>\n'
    yield "</body>\n</html>\n"


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


@cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
