"""A cassette as the YAML that stock vcrpy replays."""

from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import yaml

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette, Headers
from evalkit.cassette.secrets.names import PLACEHOLDER
from evalkit.model import Json


def dump(cassette: Cassette) -> tuple[str, list[str]]:
    """The text, and notes on what vcrpy's format cannot hold."""
    # vcrpy does not match bodies, so it needs the calls to one URL in the order that they were made.
    parts = (cassette.startup, cassette) if cassette.startup else (cassette,)
    calls = [call for part in parts for call in sorted(part.calls, key=lambda call: call.timing.order)]
    interactions, lost, keys = [], Counter[str](), set()
    for call in calls:
        if call.kind != "http" or call.engine == DNS_ENGINE:
            lost[f"to {call.engine}: vcrpy holds only HTTP"] += 1
        elif not call.response or (call.failure and call.failure.kind != "abandoned"):
            lost[f"to {call.engine}: vcrpy cannot hold the outcome ({call.outcome})"] += 1
        else:
            interactions.append(_interaction(call))
            query = parse_qsl(urlsplit(call.request.url).query)
            keys |= {name for name, value in query if PLACEHOLDER.search(value)}
    notes = [f"left out {number} call{'s' * (number > 1)} {why}" for why, number in lost.items()]
    if any(call.response and call.failure and call.failure.kind == "abandoned" for call in calls):
        notes.append("a stream that the program stopped reading ends where it stopped")
    if keys:
        notes.append(f"URLs hold placeholders: give vcrpy filter_query_parameters={sorted(keys)}")
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump({"interactions": interactions, "version": 1}, Dumper=dumper, allow_unicode=True), notes


def _interaction(call: Call) -> Json:
    request, response = call.request, call.response
    assert response
    # vcrpy hands requests a body as it is, and httpx decompresses by the header. So both get it plain.
    size = str(len(response.body))
    headers = tuple(
        (name, size if response.body and name.lower() == "content-length" else value)
        for name, value in response.headers
        if response.opaque or name.lower() != "content-encoding"
    )
    return {
        "request": {
            "method": request.method,
            "uri": request.url,
            "headers": _listed(request.headers),
            "body": _readable(request.body) or None,
        },
        "response": {
            "status": {"code": response.status, "message": response.reason},
            "headers": _listed(headers),
            "body": {"string": _readable(response.body)},
        },
    }


def _listed(headers: Headers) -> dict[str, list[str]]:
    listed: dict[str, list[str]] = {}
    for name, value in headers:
        listed.setdefault(name, []).append(value)
    return listed


def _readable(body: bytes) -> str | bytes:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body
