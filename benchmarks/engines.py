"""The loopback engines and model. An answer depends on the request alone."""

import base64
import json
import marshal
import random
import struct
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, BinaryIO

DIMENSIONS = 1536

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_seeded = random.Random(0)
WORDS = ["".join(_seeded.choices(_SYLLABLES, k=_seeded.randint(1, 4))) for _ in range(3000)]
WORDS += ["café", "naïve", "搜索", "结果"] * 5


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def answer(path: str, sent: bytes) -> tuple[str, bytes]:
    """Return the content type and the body."""
    chance = random.Random(path.encode() + sent)
    if path == "/v1/chat/completions":
        return "application/json", _json(_completion(json.loads(sent), chance))
    if path == "/v1/embeddings":
        return "application/json", _json(_embeddings(json.loads(sent)))
    if path.startswith("/page"):  # 1 MB
        lines = (f'<p class="c{line % 9}">{words(chance, 30)}</p>\n' for line in range(4950))
        return "text/html; charset=utf-8", f"<html><body>\n{''.join(lines)}</body></html>\n".encode()
    if path.startswith("/stream"):
        deltas = ({"index": 0, "delta": {"content": words(chance, 1) + " "}} for _ in range(2000))
        events = [_json({"id": "chat-1", "object": "chunk", "choices": [delta]}) for delta in deltas]
        return "text/event-stream", b"".join(b"data: %s\n\n" % event for event in [*events, b"[DONE]"])
    results = [
        {
            "url": f"https://site{page % 7}.example/{page}",
            "title": words(chance, 8),
            "snippet": words(chance, 62),
            "score": round(chance.random(), 4),
        }
        for page in chance.sample(range(60), 2 if path.startswith("/item") else 20)  # 1 KB or 10 KB
    ]
    return "application/json", _json({"results": results})


def _completion(request: Any, chance: random.Random) -> Any:
    """Call the tool, if one is offered and has not answered yet. Otherwise say 80 words."""
    message, reason = {"role": "assistant", "content": words(chance, 80)}, "stop"
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        function = {"name": "look_up", "arguments": json.dumps({"topic": f"topic-{chance.getrandbits(24)}"})}
        call = {"id": f"call_{chance.getrandbits(96):x}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    return {
        "id": f"chatcmpl-{chance.getrandbits(96):x}",
        "object": "chat.completion",
        "created": 1800000000,
        "model": request["model"],
        "choices": [{"index": 0, "finish_reason": reason, "message": message}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 100, "total_tokens": 500},
    }


def _embeddings(request: Any) -> Any:
    texts = request["input"] if isinstance(request["input"], list) else [request["input"]]
    data = []
    for index, text in enumerate(texts):
        draw = random.Random(text).random
        packed = struct.pack(f"<{DIMENSIONS}f", *(draw() - 0.5 for _ in range(DIMENSIONS)))
        data.append({"object": "embedding", "index": index, "embedding": base64.b64encode(packed).decode()})
    usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
    return {"object": "list", "model": request["model"], "data": data, "usage": usage}


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


class Engines(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked: Counter[str] = Counter()
        self.log: BinaryIO | None = None  # gets the path, the request's body and the answer of each call
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Engines
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.server.asked[self.path] += 1
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind, body = answer(self.path, sent)
        if self.server.log:
            marshal.dump((self.path, sent, body), self.server.log)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        if kind == "text/event-stream":
            self.send_header("Transfer-Encoding", "chunked")
            events = [event + b"\n\n" for event in body.split(b"\n\n")[:-1]]
            body = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in [*events, b""])
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args: Any) -> None:
        pass
