"""The page in the system's Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi."""

import asyncio
import json
import re
import shutil
import socket
import subprocess

import aiohttp
import pytest

from tests.support.product import need

TOUR = """(async () => {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent);
  const until = async (holds) => { while (!holds()) await new Promise((resume) => setTimeout(resume, 20)); };
  const seen = {};
  await until(() => texts("#grid tbody th").length === 50);
  const search = document.getElementById("search");
  search.value = "day. s299/2";
  search.dispatchEvent(new Event("input"));
  await until(() => texts("#grid tbody th").length < 50);
  seen.found = texts("#grid tbody th");
  document.querySelector('[aria-label^="s299, repeat 2, polite, first"]').click();
  await until(() => texts("#viewer[open] pre").length);
  seen.conversation = texts("#viewer pre");
  history.back();
  await until(() => !texts("#viewer[open]").length);
  document.querySelector("#measure-both td a").click();
  await until(() => texts("#viewer[open] .units").length);
  seen.units = texts(".units tbody tr").length;
  seen.overflow = document.documentElement.scrollWidth - innerWidth;
  return JSON.stringify(seen);
})()"""


@pytest.fixture
def firefox(tmp_path):
    """The address at which it listens. Whatever it would fetch of its own accord goes to a port that is closed."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need(program, "Firefox")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = {"type": 1, "socks": "127.0.0.1", "socks_port": closed.getsockname()[1], "failover_direct": False}
        settings = {f"network.proxy.{name}": value for name, value in proxy.items()} | {"network.dns.disabled": True}
        profile = tmp_path / "profile"
        profile.mkdir()
        (profile / "user.js").write_text(
            "".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in settings.items())
        )
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            finally:
                process.terminate()


async def tour(address, page):
    async with aiohttp.ClientSession() as client, client.ws_connect(f"{address}/session") as connection:

        async def send(method, **parameters):
            await connection.send_json({"id": 1, "method": method, "params": parameters})
            return (await connection.receive_json(timeout=90))["result"]

        await send("session.new", capabilities={})
        tab = (await send("browsingContext.create", type="tab"))["context"]
        await send("browsingContext.setViewport", context=tab, viewport={"width": 390, "height": 700})
        await send("browsingContext.navigate", context=tab, url=page.absolute().as_uri(), wait="complete")
        outcome = await send("script.evaluate", expression=TOUR, target={"context": tab}, awaitPromise=True)
        return json.loads(outcome["result"]["value"])


def test_a_large_run_opens_searches_and_links_from_a_file(firefox, large_run):
    seen = asyncio.run(tour(firefox, large_run / "report.html"))
    assert seen["found"] == ["s299, repeat 2 ideal", "s299, repeat 2 first"]
    assert seen["conversation"][1:] == ["Good day. s299/2. Say OK", "OK", "Say BLUE", "RED"]
    assert seen["units"] == 100
    assert seen["overflow"] <= 0
