"""A stateful Responses server on loopback, lean enough not to be what is measured. Prints its port."""

import asyncio
import json
import re
import socket
import sys
import time
import zlib

from aiohttp import web

OPTION = re.compile(r"^- (\w+): ", re.MULTILINE)
OUTPUT_TOKENS = 2
TOOL_STEPS = 10
ESSAY = "Write an essay."
ESSAY_BYTES = 4000


def text_of(item: dict) -> str:
    content = item.get("content") or item.get("output") or ""
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


def reply_to(prompt: str) -> str:
    if prompt.endswith(ESSAY):
        sentence = f"This is sentence {zlib.crc32(prompt.encode())} of a long reply. "
        return sentence * (ESSAY_BYTES // len(sentence))
    options = OPTION.findall(prompt)
    return options[zlib.crc32(prompt.encode()) % len(options)] if options else "ACKNOWLEDGED"


def error(status: int, code: str, message: str, param: str | None = None) -> web.Response:
    body = {"message": message, "type": "invalid_request_error", "param": param, "code": code}
    return web.json_response({"error": body}, status=status)


class Server:
    def __init__(self, latency: float) -> None:
        self.latency = latency
        self.answered = 0
        self.conversation_tokens: dict[str, int] = {}

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.path == "/answered":
            return web.json_response(self.answered)
        if (request.method, request.path) != ("POST", "/v1/responses"):
            return error(404, "unknown_url", f"No route for {request.method} {request.path}.")
        body = json.loads(await request.read())
        parent = body.get("previous_response_id")
        if parent is not None and parent not in self.conversation_tokens:
            message = f"Previous response with id '{parent}' not found."
            return error(400, "previous_response_not_found", message, "previous_response_id")
        if self.latency:
            await asyncio.sleep(self.latency)
        return web.json_response(self.respond(body, parent), headers={"x-request-id": f"req_{self.answered}"})

    def respond(self, body: dict, parent: str | None) -> dict:
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        prompt = next((text_of(item) for item in reversed(items) if item.get("role") == "user"), "")
        history = self.conversation_tokens.get(parent, 0) + sum(len(text_of(item).split()) for item in items)
        # Instructions are billed but, unlike a system message, not carried over.
        input_tokens = history + len((body.get("instructions") or "").split())
        self.answered += 1
        response_id = f"resp_{self.answered:048x}"
        stored = body.get("store") is not False
        if stored:
            self.conversation_tokens[response_id] = history + OUTPUT_TOKENS
        return {
            "id": response_id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": body["model"],
            "store": stored,
            "previous_response_id": parent,
            "output": [self.tool_call(body, items) or self.message(prompt)],
            "usage": {
                "input_tokens": input_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": input_tokens + OUTPUT_TOKENS,
            },
        }

    def tool_call(self, body: dict, items: list[dict]) -> dict | None:
        """Where tools are on offer, every step but the last calls the first of them."""
        step = 1 + sum(item.get("type") == "function_call_output" for item in items)
        if not body.get("tools") or step >= TOOL_STEPS:
            return None
        return {
            "id": f"fc_{self.answered:048x}",
            "type": "function_call",
            "status": "completed",
            "call_id": f"call_{self.answered:024x}",
            "name": body["tools"][0]["name"],
            "arguments": json.dumps({"shelf": step}),
        }

    def message(self, prompt: str) -> dict:
        part = {"type": "output_text", "text": reply_to(prompt), "annotations": [], "logprobs": []}
        kind = {"type": "message", "role": "assistant", "status": "completed"}
        return {"id": f"msg_{self.answered:048x}", **kind, "content": [part]}


async def serve(latency: float) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    handler = web.Server(Server(latency).handle, access_log=None)
    server = await asyncio.get_running_loop().create_server(handler, sock=listener, backlog=1024)
    print(listener.getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(latency=float(sys.argv[1])))
