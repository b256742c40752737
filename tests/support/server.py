"""A stateful stand-in for the services of OpenAI, Anthropic and Google, on 127.0.0.1, in a thread of the test process.

    with Server(lambda conversation: "A") as server:  # or a `Reply`, for anything but plain text
        run(..., env=server.env())                    # env("lab") for another provider; or .url and .key
        assert [call.conversation.last for call in server.sampled] == [...]

`responder`, `key` (None: no check) and `latency` (seconds, or {model: seconds}) may be changed at any time. The
responder runs on the server's only thread, so it must not block; what it raises is raised again when the block ends.

Faults (`faults`) and other servers' ways (`quirks`) attach alike. The options combine, and earlier rules go first:

    server.inject(quirks.OLLAMA)                              always
    server.inject(faults.SERVER_ERROR, times=2)               the next two calls
    server.inject(faults.NO_QUOTA, after=10)                  once ten more have passed
    server.inject(faults.POLICY_BLOCK, when=lambda conversation: "tea" in conversation.last)
    server.inject(faults.TRANSIENT, rate=0.3, seed=1)         a random mix
    server.inject(faults.lose_reply, on="POST /batches$")     by route, for the Files and Batches API

Each returns a rule with `.hits` and `.remove()`, which is also a context manager; `server.mend()` removes them all.

    server.log                        every `Call`, in order of arrival
    server.calls, server.sampled      those that asked for a reply; those that the model answered and billed
    server.in_flight, server.peak     calls open now, and at most (`peaks[model]` for one model); needs some latency
    server.wait_until(condition)      with `faults.Hold`, stops a run at an exact point
    server.stop(), server.start()     an outage: open connections break, new ones are refused
    server.forget()                   loses the stored responses
    server.batches                    see `batches`

It answers the Responses, Chat Completions, Completions, Messages and Gemini APIs from the one responder, and refuses
what each refuses. `Reply(calls=(("read", {"path": "a"}),), thinking="Hm.")` calls a tool; a conversation has `.tools`,
`.images`, `.schema` and `.prefill`.
"""

import asyncio
import json
import secrets
import socket
import threading
import time
from collections import Counter
from functools import partial

from aiohttp import web

from tests.support import faults
from tests.support.batches import BatchApi
from tests.support.calls import Call, Conversation, Reply
from tests.support.model_api import ModelApi
from tests.support.rules import Rule

__all__ = ["KEY", "Conversation", "Reply", "Server"]

KEY = "sk-loopback-only-7Qw3Zr9Xv5Tn1Km8Hd2F"


class Server:
    def __init__(self, responder=lambda conversation: "OK", *, key=KEY, latency=0.0):
        self.responder, self.key, self.latency = responder, key, latency
        self.log = []
        self.peak = 0
        self.peaks = Counter()
        self._open = Counter()
        self._rules = []
        self._crashes = []
        self._lock = threading.RLock()  # a test ends batches from its own thread
        self._models = ModelApi(lambda conversation: self.responder(conversation))
        self.batches = BatchApi(self._models.read, self._process, self._lock)
        self._listener = None

    def __enter__(self):
        self._socket = _bind(0)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="loopback-server", daemon=True)
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._socket.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._crashes:
            raise self._crashes[0]

    def env(self, provider="openai"):
        """The variables that point a provider at this server."""
        prefix = "OPENAI" if provider == "openai" else f"RESBENCH_{provider.upper()}"
        return {f"{prefix}_BASE_URL": self.url, f"{prefix}_API_KEY": self.key or KEY}

    @property
    def calls(self):
        return [call for call in self.log if call.asks_model]

    @property
    def sampled(self):
        return [call for call in self.log if call.reply is not None]

    @property
    def in_flight(self):
        with self._lock:
            return self._open.total()

    def inject(self, fault, **options):
        rule = Rule(fault, **options)
        self._rules = [*self._rules, rule]
        return rule

    def mend(self):
        self._rules = []

    def forget(self):
        self._models.stored.clear()

    def wait_until(self, condition, timeout=120):
        """Return `condition()` once it is true. The timeout only keeps a broken test from hanging."""
        give_up = time.monotonic() + timeout
        while not (result := condition()):
            if self._crashes or time.monotonic() > give_up:
                raise TimeoutError(f"the condition is still false after {len(self.log)} requests")
            time.sleep(0.002)
        return result

    def start(self):
        if self._listener is None:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def stop(self):
        if self._listener is not None:
            asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()

    async def _listen(self):
        app = web.Application(client_max_size=1 << 30)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await self._runner.setup()
        self._listener = await self._loop.create_server(self._runner.server, sock=self._socket, backlog=4096)

    async def _close(self):
        # Stop accepting, and let connections that were just accepted register, so that none outlives the outage.
        self._loop.remove_reader(self._socket)
        await asyncio.sleep(0.005)
        self._listener.close()
        self._listener = None
        self._socket = _bind(self.port)  # keeps the port from other tests, but refuses connections
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()

    async def _handle(self, request):
        call = Call(request.method, request.path, request.headers, await _body_of(request), dict(request.query))
        model = call.model if call.asks_model else None
        self._count(model, +1)
        try:
            answer = self._process(call)
            latency = self.latency.get(model, 0) if isinstance(self.latency, dict) else self.latency
            if latency and call.reply:  # refusals come back at once
                await asyncio.sleep(latency)
            while answer.held_until and not answer.held_until.is_set():
                await asyncio.sleep(0.01)
        finally:
            self._count(model, -1)
        return await _deliver(request, call)

    def _count(self, model, change):
        with self._lock:
            self._open[model] += change
            self.peaks[model] = max(self.peaks[model], self._open[model])
            self.peak = max(self.peak, self._open.total())

    def _process(self, call):
        with self._lock:
            try:
                if call.asks_model:
                    self._models.read(call)
                refused = self.key is not None and call.batch is None and call.key != self.key
                call.answer = faults.BAD_KEY(call) if refused else self._apply(self._rules, call)
            except Exception as crash:
                self._crashes.append(crash)
                call.answer = faults.Error(400, f"The test's server crashed: {crash!r}")(call)
            self.log.append(call)
            return call.answer

    def _apply(self, rules, call):
        for place, rule in enumerate(rules):
            if fault := rule.fault_for(call):
                return fault(call, partial(self._apply, rules[place + 1 :]))
        return self._models.answer(call) if call.asks_model else self.batches.answer(call)


def _bind(port):
    bound = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind(("127.0.0.1", port))
    return bound


async def _body_of(request):
    if request.content_type == "multipart/form-data":
        return {
            part.name: bytes(await part.read()) if part.filename else await part.text()
            async for part in await request.multipart()
        }
    raw = await request.read()
    try:
        return json.loads(raw)
    except ValueError:
        return raw


async def _deliver(request, call):
    answer = call.answer
    payload = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
    headers = {"Content-Type": "application/json", "x-request-id": f"req_{secrets.token_hex(16)}"}
    answer.headers = headers | answer.headers
    if answer.delivery == "whole":
        call.status = answer.status
        return web.Response(status=answer.status, body=payload, headers=answer.headers)
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    if answer.delivery == "half":
        call.status, response.content_length = answer.status, len(payload)
        await response.prepare(request)
        await response.write(payload[: len(payload) // 2])
    if request.transport:
        request.transport.close()
    return response
