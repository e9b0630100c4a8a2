"""Parses a cassette's YAML. Any damage is an error that names its line, and never an empty cassette.

`file_format` has the outline of the file, and finds two of its parts without parsing it.
"""

import re
from datetime import datetime
from functools import cache
from typing import Any, get_args

from evalkit import yaml_reader
from evalkit.cassette import bodies
from evalkit.cassette.calls import (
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
    kind_of,
)
from evalkit.cassette.file_format import FORMAT, IMPORT_FILE, VERSION
from evalkit.errors import EvalkitError
from evalkit.text import shell_word

# The start of a body that is a literal block. The group is the indent of the block's lines.
_BODY_START = re.compile(r"  body: \|-\n( +)(?=\S)")
_BODY_MARKER = "⟦sliced⟧"  # with a number, takes the place of a body while the YAML is parsed
_RUN_KEYS = (
    "recorded",
    "seed",
    "pace",
    "failed_proof",
    "latency_ms",
    "plays",
    "variables_set",
    "variables_unset",
    "untracked_files",
    "program_files",
    "secret_uses",
    "native_code",
    "tasks",
    "kept_draws",
    "live_checks",
    "calls",
    "races",
)
_MAX_SHOWN = 40  # characters of a bad value, in an error
_HOW_TO_FIX = "Restore the file from git, or delete it and run `evalkit record`."


def parse(text: str, source: str) -> Cassette:
    """Return the cassette that a text holds. `source` is the file's name, for errors."""
    skeleton, blocks = _extract_bodies(text)
    try:
        document = yaml_reader.load(skeleton, source)
    except EvalkitError as error:
        _refuse_other_tools(text, source)
        raise EvalkitError(f"{str(error).rstrip('.')}. {_HOW_TO_FIX}") from None
    if not (isinstance(document, dict) and "format" in document):
        _refuse_other_tools(text, source)

    version = _format_version(document, source)
    if document.get("end") != "true":
        last_line = text.count("\n") + 1
        raise EvalkitError(f"{source}:{last_line}: the cassette is cut off. {_HOW_TO_FIX}")

    reader = _Reader(blocks, version)
    try:
        return reader.cassette(document, "format", "end", "import")
    except KeyError as error:
        problem = f"{error} is missing or unknown"
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = str(error)
    raise EvalkitError(f"{source}:{reader.line}: the cassette is damaged: {problem}. {_HOW_TO_FIX}") from None


def _refuse_other_tools(text: str, source: str) -> None:
    if re.search(r'(?m)^(interactions|\s*"interactions"):|^\{.*"interactions":', text):
        raise EvalkitError(
            f"{source} is a cassette of vcrpy or cassetter. To convert it, run: "
            f"evalkit import --in-place {shell_word(source)}"
        )


def _format_version(document: Any, source: str) -> int:
    """Return the version. Raise unless the document is a cassette that this evalkit can read."""
    declared = str(document.get("format")) if isinstance(document, dict) else ""
    version = declared.removeprefix(FORMAT)
    if not declared.startswith(FORMAT) or not version.isdecimal():
        raise EvalkitError(f"{source}:1: this is not a cassette: it has no `format` line. {_HOW_TO_FIX}")
    if int(version) > VERSION:
        raise EvalkitError(f"{source}:1: a newer evalkit wrote this file ({declared}). Upgrade evalkit.")
    return int(version)


def _extract_bodies(text: str) -> tuple[str, list[str]]:
    """Return the text with a numbered marker in place of each literal body, and those bodies.

    They are most of the file, and would take most of the YAML parser's time.
    """
    skeleton: list[str] = []
    blocks: list[str] = []
    position = 0
    while start := _BODY_START.search(text, position):
        indent = start[1]
        end = _block_end(len(indent)).search(text, start.end())
        if end is None:
            break
        block = text[start.end() : end.start()]
        blank_lines = "\n" * (block.count("\n") + 1)  # so that errors still name the right line
        skeleton.append(text[position : start.start()])
        skeleton.append(f"  body: {_BODY_MARKER}{len(blocks)}{blank_lines}")
        blocks.append(block.replace(f"\n{indent}", "\n").rstrip("\n"))
        position = end.start()
    skeleton.append(text[position:])
    return "".join(skeleton), blocks


@cache
def _block_end(indent: int) -> re.Pattern[str]:
    """Return a pattern for the line break before a line that is not blank and has a smaller indent."""
    return re.compile(rf"\n(?! {{{indent}}}| *\n)")


class _Reader:
    """Builds the records from YAML nodes. Each method is named after what it returns."""

    def __init__(self, blocks: list[str], version: int) -> None:
        self.blocks = blocks
        self.version = version
        self.line = 1  # of the mapping that was entered last, for errors

    def mapping(self, node: Any, *known_keys: str) -> Any:
        """Enter a mapping and return it. If any keys are given, it may have no others."""
        if not isinstance(node, yaml_reader.Mapping):
            raise ValueError(f"expected a mapping, found {str(node)[:_MAX_SHOWN]!r}")
        self.line = node.line
        if known_keys:
            unknown_keys = node.keys() - known_keys
            if unknown_keys:
                raise ValueError(f"unknown key {min(unknown_keys)!r}")
        return node

    def cassette(self, node: Any, *more_keys: str) -> Cassette:
        self.mapping(node, "secrets", "engines", "run", *more_keys)
        engines = self.mapping(node["engines"])
        run = {}
        if "run" in node:
            run = self.mapping(node["run"], *_RUN_KEYS)
        if "recorded" in run:
            datetime.fromisoformat(run["recorded"])  # raises if it is not a date
        seed = int(run["seed"]) if "seed" in run else None
        return Cassette(
            calls=self.calls(engines, run.get("calls", {})),
            secrets={str(name): _text(text) for name, text in node.get("secrets", {}).items()},
            recorded=_text(run.get("recorded", "")) or None,
            seed=seed,
            races={str(name): self.race(race) for name, race in run.get("races", {}).items()},
            paced="pace" in run,
            startup=self.cassette(node["import"], "calls_in") if "import" in node else None,
            calls_in=_import_file(node["calls_in"]) if "calls_in" in node else "",
            version=self.version,
            variables_set=tuple(map(_text, run.get("variables_set", ()))),
            variables_unset=tuple(map(_text, run.get("variables_unset", ()))),
            untracked_files={str(name): _text(each) for name, each in run.get("untracked_files", {}).items()},
            program_files={str(name): _text(each) for name, each in run.get("program_files", {}).items()},
            secret_uses={str(name): _text(each) for name, each in run.get("secret_uses", {}).items()},
            native_code=tuple(map(_text, run.get("native_code", ()))),
            tasks=tuple(map(_text, run.get("tasks", ()))),
            live_checks={
                str(key): tuple(map(_text, each)) for key, each in run.get("live_checks", {}).items()
            },
            kept_draws={str(name): _text(text) for name, text in run.get("kept_draws", {}).items()},
            failed_proof=_text(run.get("failed_proof", "")) or None,
            latency_ms=int(run["latency_ms"]) if "latency_ms" in run else None,
            plays=_text(run["plays"]) if "plays" in run else None,
        )

    def calls(self, engines: Any, timings: Any) -> tuple[Call, ...]:
        """Join each call in the `engines` section to its line in `run.calls`."""
        for engine in engines.keys() | timings.keys():
            if len(engines.get(engine, ())) != len(timings.get(engine, ())):
                raise ValueError(f"`run.calls` needs one line for each call to {engine}")
        calls = []
        for engine, nodes in engines.items():
            for node, timing in zip(nodes, timings.get(engine, ()), strict=True):
                calls.append(self.call(str(engine), node, timing))
        return tuple(calls)

    def call(self, engine: str, node: Any, timing: Any) -> Call:
        self.mapping(node, "request", "match", "model_cache", "outage", "response", "error")
        if "response" not in node and "error" not in node:
            raise ValueError("a call has neither a response nor an error")
        match = _one_of(node.get("match", "exact"), Match)
        return Call(
            engine=engine,
            request=self.request(node["request"]),
            response=self.response(node["response"]) if "response" in node else None,
            failure=self.failure(node["error"]) if "error" in node else None,
            timing=self.timing(timing),
            match=match,
            model_cache=_text(node.get("model_cache", "")),
            outage=_text(node.get("outage", "")),
        )

    def request(self, node: Any) -> Request:
        self.mapping(node, "method", "url", "headers", "form", "body")
        method = _text(node["method"])
        url = _text(node["url"])
        kind = kind_of(method, url)
        if kind == "function":
            return Request.for_function(url, self.body(node))._replace(headers=_headers(node))
        return Request(method, url, _headers(node), self.body(node), kind)

    def response(self, node: Any) -> Response:
        self.mapping(node, "status", "version", "encoding", "headers", "form", "body")
        status, _, reason = node.get("status", "0").partition(" ")
        encoding = node.get("encoding")
        return Response(
            version=_text(node.get("version", "HTTP/1.1")),
            status=int(status),
            reason=reason,
            headers=_headers(node),
            body=self.body(node),
            opaque=encoding == "kept",
            unasked=encoding == "unasked",
        )

    def failure(self, node: Any) -> Failure:
        self.mapping(node, "kind", "phase", "message", "raised")
        return Failure(
            message=_text(node.get("message", "")),
            raised=_text(node.get("raised", "")),
            kind=_text(node["kind"]),
            phase=_one_of(node["phase"], Phase),
        )

    def body(self, node: Any) -> bytes:
        text = _multiline_text(node.get("body", ""))
        # A marker has no quotes, so a real body that starts in the same way is not taken for one.
        if text.startswith(_BODY_MARKER) and isinstance(node["body"], yaml_reader.Plain):
            text = self.blocks[int(text.removeprefix(_BODY_MARKER))]
        return bodies.to_bytes(text, node.get("form", "").split())

    def timing(self, node: Any) -> Timing:
        self.mapping(node, "order", "ms", "transfer", "silence", "pieces", "by", "start", "after", "before")
        return Timing(
            order=int(node.get("order", 0)),
            latency=int(node.get("ms", 0)),
            transfer=int(node.get("transfer", 0)),
            silence=int(node.get("silence", 0)),
            pieces=tuple(map(int, node.get("pieces", ()))),
            by=_text(node.get("by", "")),
            start=float(node["start"]) if "start" in node else None,
            after=int(node.get("after", 0)),
            before=int(node.get("before", 0)),
        )

    def race(self, node: Any) -> Race:
        self.mapping(node, "winners", "at", "timeout", "ended", "replayed")
        timeout = float(node["timeout"]) if "timeout" in node else None
        return Race(
            winners=tuple(map(int, node.get("winners", ()))),
            at=tuple(map(int, node.get("at", ()))),
            timeout=timeout,
            ended=float(node.get("ended", 0)),
            replayed=tuple(map(float, node.get("replayed", ()))),
        )


def _headers(node: Any) -> Headers:
    """Return the headers of a request or response. A line that starts with a tab continues a value."""
    if "headers" not in node:
        return ()
    headers = []
    for line in re.split(r"\n(?!\t)", _multiline_text(node["headers"])):
        name, _, value = line.replace("\n\t", "\n").partition(":")
        headers.append((name, value.removeprefix(" ")))
    return tuple(headers)


def _multiline_text(node: Any) -> str:
    """Return text that was written as a literal block, or as a list of lines."""
    if isinstance(node, list):
        return "\n".join(node)
    return _text(node)


def _text(node: Any) -> str:
    if not isinstance(node, str):
        raise ValueError(f"expected text, found {str(node)[:_MAX_SHOWN]!r}")
    return str(node)


def _import_file(node: Any) -> str:
    if not re.fullmatch(IMPORT_FILE, _text(node)):
        raise ValueError(f"expected the name of an import's file, found {node[:_MAX_SHOWN]!r}")
    return str(node)


def _one_of(node: Any, literal_type: Any) -> Any:
    """Return the node as text, if it is one of the values of a `Literal` type."""
    choices = get_args(literal_type)
    if node not in choices:
        raise ValueError(f"expected {' or '.join(choices)}, found {node!r}")
    return str(node)
