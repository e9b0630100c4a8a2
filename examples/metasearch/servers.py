"""The three engines: HTTP servers that rank any corpus with SQLite's FTS5, each in its own way."""

import gzip
import json
import re
import sqlite3
import threading
import zlib
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

from .engines import PORTS

CORPUS = Path(__file__).with_name("corpus.jsonl")
HAN = re.compile(r"[\u4e00-\u9fff]+")
STOP_WORD = re.compile("a|an|and|are|be|by|can|do|does|for|how|i|in|is|it|my|of|on|or|the|to|what|why|with")
SUMMARY_LENGTH = 160

Document = dict[str, str]  # id, title, text


def split_han(text: str, size: int) -> str:
    """Chinese has no spaces, so each run of it becomes its overlapping pieces of `size` characters."""

    def pieces(run: re.Match[str]) -> str:
        starts = range(max(1, len(run[0]) - size + 1))
        return " " + " ".join(run[0][start : start + size] for start in starts) + " "

    return HAN.sub(pieces, text)


class Index:
    """BM25 over titles and texts."""

    def __init__(
        self,
        documents: list[Document],
        tokenizer: str,
        title_weight: float,
        split: Callable[[str], str] = str,
    ) -> None:
        self.documents, self.title_weight, self.split = documents, title_weight, split
        self.lock = threading.Lock()
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        self.db.execute(f"CREATE VIRTUAL TABLE docs USING fts5(title, text, tokenize='{tokenizer}')")
        rows = ((n, split(one["title"]), split(one["text"])) for n, one in enumerate(documents))
        self.db.executemany("INSERT INTO docs(rowid, title, text) VALUES (?, ?, ?)", rows)

    def search(self, query: str, limit: int) -> list[Document]:
        words = [
            word for word in re.findall(r"\w+", self.split(query.lower())) if not STOP_WORD.fullmatch(word)
        ]
        if not words:
            return []
        with self.lock:
            rows = self.db.execute(
                "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY bm25(docs, ?, 1), rowid LIMIT ?",
                (" OR ".join(f'"{word}"' for word in words), self.title_weight, limit),
            ).fetchall()
        return [self.documents[n] for (n,) in rows]


class Engine(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port: int, handler: type["Handler"], index: Index) -> None:
        super().__init__(("127.0.0.1", port), handler)
        self.index = index
        self.asked: set[str] = set()


class Handler(BaseHTTPRequestHandler):
    server: Engine

    def version_string(self) -> str:
        return type(self).__name__

    def log_message(self, *_: Any) -> None:
        pass

    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))

    def reply(self, body: bytes, kind: str, status: int = 200, encoding: str | None = None) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if encoding:
            self.send_header("Content-Encoding", encoding)
        self.end_headers()
        self.wfile.write(body)


class Stems(Handler):
    """English words, stemmed. Answers in JSON."""

    def do_GET(self) -> None:
        asked = self.parameters()
        results = [
            {"url": page(one["id"]), "title": one["title"], "snippet": one["text"][:SUMMARY_LENGTH]}
            for one in self.server.index.search(asked["q"], int(asked["n"]))
        ]
        self.reply(json.dumps({"results": results}, ensure_ascii=False).encode(), "application/json")


class Titles(Handler):
    """Exact words and pairs of Chinese characters, above all in titles. Answers in gzipped JSON."""

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hits = [
            {"link": f"{page(one['id'])}?utm_source=titles", "name": one["title"]}
            for one in self.server.index.search(asked["text"], asked["size"])
        ]
        body = json.dumps({"hits": hits}, ensure_ascii=False).encode()
        self.reply(gzip.compress(body, mtime=0), "application/json", encoding="gzip")


class Grams(Handler):
    """Substrings, in any script. Answers in Atom XML."""

    def do_GET(self) -> None:
        asked = self.parameters()
        query = asked["terms"]
        # A staged fault, so that clients' retries get some use: one query in five fails when first asked.
        if zlib.crc32(query.encode()) % 5 == 0 and query not in self.server.asked:
            self.server.asked.add(query)
            self.reply(b"busy, try again\n", "text/plain", 503)
            return
        entries = "".join(
            f"<entry><id>{escape(page(one['id'], 'http://www.'))}/</id><title>{escape(one['title'])}</title>"
            f"<summary>{escape(one['text'][:SUMMARY_LENGTH])}</summary></entry>\n"
            for one in self.server.index.search(split_han(query, 3), int(asked["count"]))
        )
        feed = (
            f'<feed xmlns="http://www.w3.org/2005/Atom">\n<title>{escape(query)}</title>\n{entries}</feed>\n'
        )
        self.reply(feed.encode(), "application/atom+xml; charset=utf-8")


def page(document_id: str, start: str = "https://") -> str:
    return f"{start}library.example/{document_id}"


def servers(corpus: Path = CORPUS) -> list[Engine]:
    """`corpus` is JSON Lines, with an `id`, a `title` and a `text` on each."""
    documents = [json.loads(line) for line in corpus.read_bytes().splitlines() if line.strip()]
    return [
        Engine(PORTS[0], Stems, Index(documents, "porter unicode61", 1)),
        Engine(PORTS[1], Titles, Index(documents, "unicode61", 10, lambda text: split_han(text, 2))),
        Engine(PORTS[2], Grams, Index(documents, "trigram", 1)),
    ]
