"""The loopback engines. An answer depends on the URL's path and query alone."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.app.ranking import TIMEOUT

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_seeded = random.Random(0)
WORDS = ["".join(_seeded.choices(_SYLLABLES, k=_seeded.randint(1, 4))) for _ in range(3000)]
WORDS += ["café", "naïve", "搜索", "结果"] * 5


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def answer(path: str) -> tuple[str, bytes]:
    """The content type and the body."""
    chance = random.Random(path)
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


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


class Engines(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked: Counter[str] = Counter()
        self.edition = ""  # anything else changes every answer, as time does
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Engines
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.server.asked[self.path] += 1
        status = self._dawdle() if "/slow" in self.path else 200
        kind, body = answer(self.path + self.server.edition) if status == 200 else ("text/plain", b"busy")
        with suppress(ConnectionError):  # the client timed out
            self.send_response(status)
            self.send_header("Content-Type", kind)
            if kind == "text/event-stream":
                self.send_header("Transfer-Encoding", "chunked")
                events = [event + b"\n\n" for event in body.split(b"\n\n")[:-1]]
                body = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in [*events, b""])
            else:
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def _dawdle(self) -> int:
        """Takes 100 to 400 ms. Of first attempts, one in 20 outlasts the client and one in 10 is refused."""
        chance = random.Random(self.path)
        luck, first = chance.random(), self.server.asked[self.path] % 2
        time.sleep(TIMEOUT + 0.5 if first and luck < 0.05 else chance.uniform(0.1, 0.4))
        return 503 if first and luck < 0.15 else 200

    def log_message(self, *args: Any) -> None:
        pass
