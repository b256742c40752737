import shutil
from pathlib import Path

import pytest

from tests.support.product import cli, need, small_protocol, write_protocol

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """For one module only, because Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    need(chromium, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def large_run(monkeypatch):
    """Its conversations are in many files beside the page."""
    monkeypatch.setattr("resbench.report.html.page.MOST_BYTES_INSIDE", 10_000)
    monkeypatch.setattr("resbench.report.cells._MOST_IN_A_PART", 333)
    protocol = small_protocol(300, repeats=2)
    protocol["conditions"]["polite"]["when"] = "scenario.id != 's298'"
    protocol["presentation"]["turns"][0]["prompt"] = "{{ condition.tone }} {{ scenario.id }}/{{ repeat }}. Say OK"
    cli("execute", write_protocol(protocol), "--model", "simulated/ideal", "--model", "simulated/first", "--out", "run")
    return Path("run")


@pytest.fixture
def visit(browser):
    """Opens a run's report with no network. A request for anything but its own files, or an error, fails the test."""
    contexts, complaints = [], []

    def open_report(run, link="", **options):
        address = Path(run, "report.html").absolute().as_uri()
        allowed = (address, Path(run, "report-data").absolute().as_uri() + "/", "data:")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(allowed) or complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(address + link)
        page.complaints = complaints
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert not complaints
