"""A cassette as YAML.

PyYAML's emitter drops the literal style on emoji, tabs and trailing spaces, so the lines are made here.
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from evalkit.cassette import bodies
from evalkit.cassette.calls import Call, Cassette, Headers, Race, Timing, header

VERSION = 1
FORMAT = "evalkit-cassette/"

_PLAIN = re.compile(r"(?:[^\W\d]|\d+ )[\w ./+=&?%@~*;(),:\[\]-]*(?<![: ])")
_RETYPED = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def dump(cassette: Cassette) -> str:
    return "\n".join([f"format: {FORMAT}{VERSION}", *_cassette(cassette, ""), "end: true", ""])


def _cassette(cassette: Cassette, pad: str) -> Iterator[str]:
    if cassette.startup:
        yield "import:"
        yield from _cassette(cassette.startup, "  ")
    if cassette.secrets:
        yield f"{pad}secrets:"
        yield from (
            f"{pad}  {_scalar(name)}: {_scalar(text)}" for name, text in sorted(cassette.secrets.items())
        )
    by_name = sorted(cassette.calls, key=lambda call: call.engine)
    engines = {_scalar(name): list(calls) for name, calls in groupby(by_name, lambda call: call.engine)}
    yield f"{pad}engines:" + ("" if engines else " {}")
    for name, calls in engines.items():
        yield f"{pad}  {name}:"
        for call in calls:
            yield from _call(call, pad + "  ")
    run = [f'recorded: "{cassette.recorded}"'] if cassette.recorded else []
    run += [f"seed: {cassette.seed}"] if cassette.seed is not None else []
    run += ["pace: real"] if cassette.paced else []
    run += ["calls:"] if engines else []
    for name, calls in engines.items():
        run += [f"  {name}:", *(f"  - {_timing(call.timing)}" for call in calls)]
    run += ["races:"] if cassette.races else []
    run += [f"  {_scalar(name)}: {_race(race)}" for name, race in sorted(cassette.races.items())]
    if run:
        yield f"{pad}run:"
        yield from (f"{pad}  {line}" for line in run)


def _call(call: Call, pad: str) -> Iterator[str]:
    request, response, failure, inner = call.request, call.response, call.failure, pad + "    "
    yield f"{pad}- request:"
    yield from _fields(inner, method=request.verb, url=request.url)
    yield from _message(request.headers, request.body, inner)
    if call.match != "exact":
        yield f"{pad}  match: {call.match}"
    if response:
        yield f"{pad}  response:"
        yield from _fields(
            inner,
            status=f"{response.status} {response.reason}".strip() if response.status else "",
            version="" if response.version == "HTTP/1.1" else response.version,
            encoding="kept" if response.opaque else "unasked" if response.unasked else "",
        )
        yield from _message(response.headers, response.body, inner)
    if failure:
        yield f"{pad}  error:"
        yield from _fields(
            inner, kind=failure.kind, phase=failure.phase, message=failure.message, raised=failure.raised
        )


def _message(headers: Headers, body: bytes, pad: str) -> Iterator[str]:
    if headers:
        lines = (f"{name}: {value}".replace("\n", "\n\t") if value else f"{name}:" for name, value in headers)
        yield _block("headers", "\n".join(lines), pad)
    if body:
        text, form = bodies.to_text(body, header(headers, "content-type"))
        yield from _fields(pad, form=" ".join(form))
        yield _block("body", text, pad)


def _block(key: str, text: str, pad: str) -> str:
    """A literal block; or quoted lines, for text that a block cannot hold or an editor would trim."""
    lines = text.split("\n")
    if _UNPRINTABLE.search(text) or not text[:1].strip() or not lines[-1].strip():
        return f"{pad}{key}:" + "".join(f"\n{pad}- {_quoted(line)}" for line in lines)
    return f"{pad}{key}: |-\n" + "\n".join(line and f"{pad}  {line}" for line in lines)


def _fields(pad: str, **values: str) -> Iterator[str]:
    return (f"{pad}{key}: {_scalar(value)}" for key, value in values.items() if value)


def _timing(timing: Timing) -> str:
    times = {
        "order": timing.order,
        "ms": timing.latency,
        "transfer": timing.transfer,
        "silence": timing.silence,
    }
    return _flow(**times, pieces=list(timing.pieces), by=timing.by and _quoted(timing.by))


def _race(race: Race) -> str:
    timeout = "" if race.timeout is None else f"{race.timeout:.6f}"
    return _flow(winners=list(race.winners), at=list(race.at), timeout=timeout, ended=f"{race.ended:.3f}")


def _flow(**values: object) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in values.items() if value) + "}"


def _scalar(text: str) -> str:
    plain = _PLAIN.fullmatch(text) and ": " not in text and text.lower() not in _RETYPED
    return text if plain else _quoted(text)


def _quoted(text: str) -> str:
    text = text.encode("utf-8", "backslashreplace").decode()  # YAML has no way to write half a surrogate pair
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
