"""YAML back into a cassette. Anything amiss is an error with its line, never an empty cassette."""

import re
from datetime import datetime
from functools import cache
from typing import Any, get_args

from evalkit import yaml_reader
from evalkit.cassette import bodies
from evalkit.cassette.calls import (
    FUNCTION_VERB,
    Call,
    Cassette,
    Failure,
    Headers,
    Match,
    Phase,
    Race,
    Request,
    Response,
    Timing,
)
from evalkit.cassette.writer import FORMAT, VERSION
from evalkit.errors import EvalkitError

_BODY = re.compile(r"  body: \|-\n( +)(?=\S)")
_SLICED = "⟦sliced⟧"
_MEND = "Restore the file from git, or delete it and run `evalkit record`."


def parse(text: str, source: str) -> Cassette:
    skeleton, blocks = _slice_bodies(text)
    try:
        document = yaml_reader.load(skeleton, source)
    except EvalkitError as error:
        raise EvalkitError(f"{error}. {_MEND}") from None
    format_ = str(document.get("format")) if isinstance(document, dict) else ""
    version = format_.removeprefix(FORMAT)
    if not (format_.startswith(FORMAT) and version.isdecimal()):
        raise EvalkitError(f"{source}:1: this is not a cassette: it has no `format` line. {_MEND}")
    if int(version) > VERSION:
        raise EvalkitError(f"{source}:1: a newer evalkit wrote this file ({format_}). Upgrade evalkit.")
    if document.get("end") != "true":
        raise EvalkitError(f"{source}:{text.count(chr(10)) + 1}: the cassette is cut off. {_MEND}")
    reader = _Reader(blocks)
    try:
        return reader.cassette(document, "format", "end", "import")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise EvalkitError(f"{source}:{reader.line}: the cassette is damaged: {problem}. {_MEND}") from None


def _slice_bodies(text: str) -> tuple[str, list[str]]:
    """Takes the literal blocks out before parsing, which is most of the file and of the parser's time."""
    kept: list[str] = []
    blocks: list[str] = []
    at = 0
    while start := _BODY.search(text, at):
        end = _block_end(len(start[1])).search(text, start.end())
        if end is None:
            break
        block = text[start.end() : end.start()]
        kept += text[at : start.start()], f"  body: {_SLICED}{len(blocks)}", "\n" * (block.count("\n") + 1)
        blocks.append(block.replace(f"\n{start[1]}", "\n").rstrip("\n"))
        at = end.start()
    return "".join([*kept, text[at:]]), blocks


@cache
def _block_end(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n(?! {{{indent}}}| *\n)")


class _Reader:
    def __init__(self, blocks: list[str]) -> None:
        self.blocks = blocks
        self.line = 1

    def mapping(self, node: Any, *known: str) -> Any:
        if not isinstance(node, yaml_reader.Mapping):
            raise ValueError(f"expected a mapping, found {str(node)[:40]!r}")
        self.line = node.line
        if known and (unknown := node.keys() - known):
            raise ValueError(f"unknown key {min(unknown)!r}")
        return node

    def cassette(self, node: Any, *more_keys: str) -> Cassette:
        self.mapping(node, "secrets", "engines", "run", *more_keys)
        engines = self.mapping(node["engines"])
        run = self.mapping(node["run"], "recorded", "seed", "pace", "calls", "races") if "run" in node else {}
        if "recorded" in run:
            datetime.fromisoformat(run["recorded"])
        seed = int(run["seed"]) if "seed" in run else None
        timings = run.get("calls", {})
        for engine in engines.keys() | timings.keys():
            if len(engines.get(engine, ())) != len(timings.get(engine, ())):
                raise ValueError(f"`run.calls` needs one line for each call to {engine}")
        return Cassette(
            calls=tuple(
                self.call(str(engine), call, timing)
                for engine, calls in engines.items()
                for call, timing in zip(calls, timings.get(engine, ()), strict=True)
            ),
            secrets={str(name): _text(text) for name, text in node.get("secrets", {}).items()},
            recorded=_text(run.get("recorded", "")) or None,
            seed=seed,
            races={str(name): self.race(race) for name, race in run.get("races", {}).items()},
            paced="pace" in run,
            startup=self.cassette(node["import"]) if "import" in node else None,
        )

    def call(self, engine: str, node: Any, timing: Any) -> Call:
        self.mapping(node, "request", "match", "response", "error")
        if "response" not in node and "error" not in node:
            raise ValueError("a call has neither a response nor an error")
        match = _one_of(node.get("match", "exact"), Match)
        request = self.mapping(node["request"], "method", "url", "headers", "form", "body")
        return Call(
            engine,
            self.request(request),
            self.response(node["response"]) if "response" in node else None,
            self.failure(node["error"]) if "error" in node else None,
            self.timing(timing),
            match,
        )

    def request(self, node: Any) -> Request:
        method, url = _text(node["method"]), _text(node["url"])
        if method == FUNCTION_VERB and not url.startswith(("http://", "https://")):
            return Request.for_function(url, self.body(node))
        return Request(method, url, _headers(node), self.body(node))

    def response(self, node: Any) -> Response:
        self.mapping(node, "status", "version", "encoding", "headers", "form", "body")
        status, _, reason = node.get("status", "0").partition(" ")
        version = _text(node.get("version", "HTTP/1.1"))
        opaque, unasked = (node.get("encoding") == mark for mark in ("kept", "unasked"))
        return Response(int(status), reason, _headers(node), self.body(node), version, opaque, unasked)

    def failure(self, node: Any) -> Failure:
        self.mapping(node, "kind", "phase", "message", "raised")
        details = _text(node.get("message", "")), _text(node.get("raised", ""))
        return Failure(_text(node["kind"]), _one_of(node["phase"], Phase), *details)

    def body(self, node: Any) -> bytes:
        text = _lines(node.get("body", ""))
        if text.startswith(_SLICED) and isinstance(node["body"], yaml_reader.Plain):
            text = self.blocks[int(text.removeprefix(_SLICED))]
        return bodies.to_bytes(text, node.get("form", "").split())

    def timing(self, node: Any) -> Timing:
        get = self.mapping(node, "order", "ms", "transfer", "silence", "pieces", "by").get
        order, latency, transfer, silence = (
            int(get(key, 0)) for key in ("order", "ms", "transfer", "silence")
        )
        return Timing(
            order, latency, transfer, silence, tuple(map(int, get("pieces", ()))), _text(get("by", ""))
        )

    def race(self, node: Any) -> Race:
        self.mapping(node, "winners", "at", "timeout", "ended")
        timeout = float(node["timeout"]) if "timeout" in node else None
        winners, at = (tuple(map(int, node.get(key, ()))) for key in ("winners", "at"))
        return Race(winners, at, timeout, float(node.get("ended", 0)))


def _headers(node: Any) -> Headers:
    if "headers" not in node:
        return ()
    lines = re.split(r"\n(?!\t)", _lines(node["headers"]))
    fields = (line.replace("\n\t", "\n").partition(":") for line in lines)
    return tuple([(name, value.removeprefix(" ")) for name, _, value in fields])


def _lines(node: Any) -> str:
    return "\n".join(node) if isinstance(node, list) else _text(node)


def _text(node: Any) -> str:
    if not isinstance(node, str):
        raise ValueError(f"expected text, found {str(node)[:40]!r}")
    return str(node)


def _one_of(node: Any, choices: Any) -> Any:
    if node not in get_args(choices):
        raise ValueError(f"expected {' or '.join(get_args(choices))}, found {node!r}")
    return str(node)
