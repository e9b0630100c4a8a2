"""A scripted stand-in for a model, which speaks OpenAI's streaming chat protocol.

It is no model. It searches for the question, reads the first hit, and quotes the sentence that shares the
most words with the question. The usage that it reports counts words, and not tokens.
"""

import json
import os
import re
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .handbook import keywords

KEY = "made-up-key-for-the-stand-in-7f3a91c2"

Delta = dict[str, Any]


def script(messages: list[dict[str, Any]]) -> list[Delta]:
    question = next(message["content"] for message in messages if message["role"] == "user")
    match [json.loads(message["content"]) for message in messages if message["role"] == "tool"]:
        case []:
            return call("search_handbook", query=question)
        case [[title, *_]]:
            return call("read_section", title=title)
        case [_, section]:
            sentences = re.split(r"(?<=\.) ", section)
            return say(max(sentences, key=lambda sentence: len(keywords(sentence) & keywords(question))))
        case _:
            return say("The handbook does not say.")


def call(name: str, **arguments: str) -> list[Delta]:
    start: Delta = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": ""}}
    rest: list[Delta] = [{"function": {"arguments": piece}} for piece in pieces(json.dumps(arguments))]
    return [{"tool_calls": [{"index": 0, **piece}]} for piece in [start, *rest]]


def say(text: str) -> list[Delta]:
    return [{"content": piece} for piece in pieces(text)]


def pieces(text: str) -> list[str]:
    return re.findall(r"(?:\S+\s*){1,3}", text)


def usage(request: dict[str, Any], deltas: list[Delta]) -> dict[str, int]:
    asked, answered = count_words([request["messages"], request.get("tools")]), count_words(deltas)
    return {"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered}


def count_words(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return sum(map(count_words, value))
    return len(value.split()) if isinstance(value, str) else 0


def events(request: dict[str, Any]) -> Iterator[str]:
    deltas = script(request["messages"])
    reason = "tool_calls" if "tool_calls" in deltas[0] else "stop"
    head = {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    for delta in [{"role": "assistant"}, *deltas, {}]:
        choice = {"index": 0, "delta": delta, "finish_reason": None if delta else reason}
        yield f"data: {json.dumps({**head, 'choices': [choice]})}\n\n"
    if request.get("stream_options", {}).get("include_usage"):
        yield f"data: {json.dumps({**head, 'choices': [], 'usage': usage(request, deltas)})}\n\n"
    yield "data: [DONE]\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.send_error(401)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in [*map(str.encode, events(request)), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def version_string(self) -> str:
        return "stand-in"

    def log_message(self, *_: Any) -> None:
        pass


def server() -> ThreadingHTTPServer:
    return ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("RAG_AGENT_PORT", "8704"))), Handler)
