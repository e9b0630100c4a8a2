"""Writes a cassette as YAML.

The lines are made here and not by PyYAML, whose emitter drops the literal style on emoji, tabs and trailing
spaces.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from evalkit.cassette import bodies
from evalkit.cassette.calls import Call, Cassette, Failure, Headers, Race, Response, Timing, header
from evalkit.cassette.file_format import FORMAT

# Text that needs no quotes. It starts with a letter, or with a number and a space as in `200 OK`, and it does
# not end in a colon or a space.
_PLAIN = re.compile(r"(?:[^\W\d]|\d+ )[\w ./+=&?%@~*;(),:\[\]-]*(?<![: ])")
_YAML_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
# Control characters but tab and newline, line separators, surrogates, the BOM and non-characters.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_UNTIMED = Timing()
_ENGINES_REMEMBERED = 16


def dump(cassette: Cassette) -> str:
    """Return the text of a cassette's file."""
    lines = [f"format: {FORMAT}{cassette.version}", *_cassette_lines(cassette, ""), "end: true"]
    return "\n".join(lines) + "\n"


def _cassette_lines(cassette: Cassette, indent: str) -> Iterator[str]:
    if cassette.startup:
        yield "import:"
        yield from _cassette_lines(cassette.startup, "  ")

    yield from _field_lines(indent, calls_in=cassette.calls_in)
    if cassette.secrets:
        yield f"{indent}secrets:"
        for name, stand_in in sorted(cassette.secrets.items()):
            yield f"{indent}  {_scalar(name)}: {_scalar(stand_in)}"

    engines = _calls_by_engine(cassette)
    yield f"{indent}engines:" if engines else f"{indent}engines: {{}}"
    for name, calls in engines.items():
        yield f"{indent}  {name}:"
        yield _calls_text(tuple(call._replace(timing=_UNTIMED) for call in calls), indent + "  ")

    run_lines = list(_run_lines(cassette, engines))
    if run_lines:
        yield f"{indent}run:"
        for line in run_lines:
            yield f"{indent}  {line}"


def _calls_by_engine(cassette: Cassette) -> dict[str, list[Call]]:
    """Return the calls under each engine's name as it is written, sorted by engine."""
    engine = attrgetter("engine")
    groups = groupby(sorted(cassette.calls, key=engine), key=engine)
    return {_scalar(name): list(calls) for name, calls in groups}


def _run_lines(cassette: Cassette, engines: dict[str, list[Call]]) -> Iterator[str]:
    if cassette.recorded:
        yield f'recorded: "{cassette.recorded}"'
    if cassette.seed is not None:
        yield f"seed: {cassette.seed}"
    if cassette.paced:
        yield "pace: real"
    if cassette.failed_proof:
        yield f"failed_proof: {_scalar(cassette.failed_proof)}"
    if cassette.latency_ms is not None:
        yield f"latency_ms: {cassette.latency_ms}"
    if cassette.plays is not None:
        yield f"plays: {_quoted(cassette.plays)}"
    if cassette.variables_set:
        yield f"variables_set: [{', '.join(map(_name_in_list, cassette.variables_set))}]"
    if cassette.variables_unset:
        yield f"variables_unset: [{', '.join(map(_name_in_list, cassette.variables_unset))}]"
    yield from _mapping_lines("untracked_files", cassette.untracked_files)
    yield from _mapping_lines("program_files", cassette.program_files)
    yield from _mapping_lines("secret_uses", cassette.secret_uses)
    if cassette.native_code:
        yield f"native_code: [{', '.join(map(_name_in_list, cassette.native_code))}]"
    if cassette.tasks:
        yield f"tasks: [{', '.join(map(_name_in_list, cassette.tasks))}]"
    yield from _mapping_lines("kept_draws", cassette.kept_draws)
    if cassette.live_checks:
        yield "live_checks:"
        for key, words in sorted(cassette.live_checks.items()):
            yield f"  {_quoted(key)}: [{', '.join(map(_quoted, words))}]"
    if engines:
        yield "calls:"
        for name, calls in engines.items():
            yield f"  {name}:"
            for call in calls:
                yield f"  - {_timing(call.timing)}"
    if cassette.races:
        yield "races:"
        for name, race in sorted(cassette.races.items()):
            yield f"  {_scalar(name)}: {_race(race)}"


def _mapping_lines(key: str, texts: Mapping[str, str]) -> Iterator[str]:
    if texts:
        yield f"{key}:"
    for name, text in sorted(texts.items()):
        yield f"  {_scalar(name)}: {_quoted(text)}"


@lru_cache(_ENGINES_REMEMBERED)
def _calls_text(calls: tuple[Call, ...], indent: str) -> str:
    """Return one engine's calls. `record` writes them three times, and changes only their timings."""
    return "\n".join(line for call in calls for line in _call_lines(call, indent))


def _call_lines(call: Call, indent: str) -> Iterator[str]:
    request = call.request
    inner = indent + "    "
    yield f"{indent}- request:"
    yield from _field_lines(inner, method=request.verb, url=request.url)
    yield from _content_lines(request.headers, request.body, inner)
    if call.match != "exact":
        yield f"{indent}  match: {call.match}"
    yield from _field_lines(indent + "  ", model_cache=call.model_cache, outage=call.outage)
    if call.response:
        response_lines = list(_response_lines(call.response, inner))
        yield f"{indent}  response:" if response_lines else f"{indent}  response: {{}}"
        yield from response_lines
    if call.failure:
        yield f"{indent}  error:"
        yield from _failure_lines(call.failure, inner)


def _response_lines(response: Response, indent: str) -> Iterator[str]:
    if response.status:
        yield from _field_lines(indent, status=f"{response.status} {response.reason}".strip())
    if response.version != "HTTP/1.1":
        yield from _field_lines(indent, version=response.version)
    if response.opaque:
        yield f"{indent}encoding: kept"
    elif response.unasked:
        yield f"{indent}encoding: unasked"
    yield from _content_lines(response.headers, response.body, indent)


def _failure_lines(failure: Failure, indent: str) -> Iterator[str]:
    return _field_lines(
        indent, kind=failure.kind, phase=failure.phase, message=failure.message, raised=failure.raised
    )


def _content_lines(headers: Headers, body: bytes, indent: str) -> Iterator[str]:
    """Yield the headers and the body of a request or response."""
    if headers:
        yield _text_block("headers", _headers_text(headers), indent)
    if body:
        text, form = bodies.to_text(body, header(headers, "content-type"))
        yield from _field_lines(indent, form=" ".join(form))
        yield _text_block("body", text, indent)


def _headers_text(headers: Headers) -> str:
    """Return one header a line. Where a value has more lines, each of those starts with a tab."""
    lines = []
    for name, value in headers:
        if value:
            lines.append(f"{name}: {value}".replace("\n", "\n\t"))
        else:
            lines.append(f"{name}:")
    return "\n".join(lines)


def _text_block(key: str, text: str, indent: str) -> str:
    """Return a key with its text as a literal block.

    Text that a block cannot hold, or that an editor would trim, becomes a list of quoted lines.
    """
    lines = text.split("\n")
    has_blank_edge = not text[:1].strip() or not lines[-1].strip()
    if has_blank_edge or _UNPRINTABLE.search(text):
        items = [f"{indent}- {_quoted(line)}" for line in lines]
        return f"{indent}{key}:\n" + "\n".join(items)
    indented = [f"{indent}  {line}" if line else "" for line in lines]
    return f"{indent}{key}: |-\n" + "\n".join(indented)


def _field_lines(indent: str, **fields: str) -> Iterator[str]:
    """Yield a line for each field that is not empty."""
    for key, value in fields.items():
        if value:
            yield f"{indent}{key}: {_scalar(value)}"


def _timing(timing: Timing) -> str:
    return _inline_mapping(
        order=timing.order,
        ms=timing.latency,
        transfer=timing.transfer,
        silence=timing.silence,
        pieces=list(timing.pieces),
        by=_quoted(timing.by) if timing.by else "",
        start="" if timing.start is None else f"{timing.start:.3f}",
        after=timing.after,
        before=timing.before,
    )


def _race(race: Race) -> str:
    return _inline_mapping(
        winners=list(race.winners),
        at=list(race.at),
        timeout="" if race.timeout is None else f"{race.timeout:.6f}",
        ended=f"{race.ended:.3f}",
        replayed=[round(time, 3) for time in race.replayed],
    )


def _inline_mapping(**fields: object) -> str:
    """Return `{key: value, ...}`, without the fields that are empty or zero."""
    pairs = [f"{key}: {value}" for key, value in fields.items() if value]
    return "{" + ", ".join(pairs) + "}"


def _scalar(text: str) -> str:
    """Return text as a YAML value, in quotes only if it needs them."""
    if _PLAIN.fullmatch(text) and ": " not in text and text.lower() not in _YAML_KEYWORDS:
        return text
    return _quoted(text)


def _name_in_list(name: str) -> str:
    return _scalar(name) if name.isidentifier() else _quoted(name)


def _quoted(text: str) -> str:
    text = text.encode("utf-8", "backslashreplace").decode()  # YAML has no way to write half a surrogate pair
    return _UNPRINTABLE.sub(_unicode_escape, json.dumps(text, ensure_ascii=False))


def _unicode_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"
