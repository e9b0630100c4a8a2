"""Writes a cassette as the YAML that an unmodified vcrpy replays."""

from collections import Counter
from operator import attrgetter
from urllib.parse import parse_qsl, urlsplit

import yaml

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette, Headers, Response
from evalkit.cassette.secrets.stand_ins import PLACEHOLDER
from evalkit.cassette.unmatched import without_marks
from evalkit.model import Json
from evalkit.text import count_of


def dump(cassette: Cassette) -> tuple[str, list[str]]:
    """Return the YAML, and notes on what vcrpy's format cannot hold."""
    calls = _in_call_order(cassette)
    interactions = []
    left_out: Counter[str] = Counter()
    secret_parameters: set[str] = set()
    for call in calls:
        reason = _reason_to_leave_out(call)
        if reason:
            left_out[f"to {call.engine}: {reason}"] += 1
        else:
            interactions.append(_interaction(call))
            secret_parameters |= _parameters_with_placeholders(call.request.url)

    notes = [f"left out {count_of(count, 'call')} {reason}" for reason, count in left_out.items()]
    if any(map(_is_abandoned_stream, calls)):
        notes.append("a stream that the program stopped reading ends where it stopped")
    if secret_parameters:
        notes.append(
            f"URLs hold placeholders: give vcrpy filter_query_parameters={sorted(secret_parameters)}"
        )

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump({"interactions": interactions, "version": 1}, Dumper=dumper, allow_unicode=True)
    return text, notes


def _in_call_order(cassette: Cassette) -> list[Call]:
    """Return the calls in the order of the run. vcrpy does not match bodies, so it relies on that order."""
    order = attrgetter("timing.order")
    calls = sorted(cassette.calls, key=order)
    if cassette.startup:
        return sorted(cassette.startup.calls, key=order) + calls
    return calls


def _reason_to_leave_out(call: Call) -> str | None:
    if call.kind != "http" or call.engine == DNS_ENGINE:
        return "vcrpy holds only HTTP"
    if _is_abandoned_stream(call):
        return None
    if call.failure or not call.response:
        return f"vcrpy cannot hold the outcome ({call.outcome})"
    return None


def _is_abandoned_stream(call: Call) -> bool:
    return call.response is not None and call.failure is not None and call.failure.kind == "abandoned"


def _parameters_with_placeholders(url: str) -> set[str]:
    query = parse_qsl(urlsplit(url).query)
    return {name for name, value in query if PLACEHOLDER.search(value)}


def _interaction(call: Call) -> Json:
    request, response = call.request, call.response
    assert response
    return {
        "request": {
            "method": request.method,
            "uri": request.url,
            "headers": _values_by_name(without_marks(request).headers),
            "body": _text_if_utf8(request.body) or None,
        },
        "response": {
            "status": {"code": response.status, "message": response.reason},
            "headers": _values_by_name(_headers_for_plain_body(response)),
            "body": {"string": _text_if_utf8(response.body)},
        },
    }


def _headers_for_plain_body(response: Response) -> Headers:
    """Return the headers, changed to describe the decompressed body.

    Under vcrpy, requests takes a body as it is, and httpx decompresses it if the header says so.
    Only a plain body with no Content-Encoding works for both.
    """
    headers = []
    for name, value in response.headers:
        if name.lower() == "content-encoding" and not response.opaque:
            continue
        if name.lower() == "content-length" and response.body:
            value = str(len(response.body))
        headers.append((name, value))
    return tuple(headers)


def _values_by_name(headers: Headers) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in headers:
        values.setdefault(name, []).append(value)
    return values


def _text_if_utf8(body: bytes) -> str | bytes:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body
