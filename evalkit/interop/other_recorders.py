"""Knows the files of recorders that evalkit does not read, so that each is refused by its name."""

from typing import Any

from evalkit.interop.tagged_yaml import Tagged

# A recorder, and the way to something that only its files have. The first that fits is taken.
_SIGNS: tuple[tuple[str, tuple[str | int, ...]], ...] = (
    ("Ruby's VCR", ("http_interactions",)),
    ("Pact", ("interactions", 0, "request", "path")),
    ("govcr", ("Tracks",)),
    ("WireMock", ("mappings", 0, "request")),
    ("WireMock", ("request", "method")),
    ("Hoverfly", ("data", "pairs")),
    ("Azure's test proxy", ("Entries", 0, "RequestUri")),
    ("the library responses", ("responses", 0, "response", "url")),
    ("Postman", ("info", "_postman_id")),
    ("nock", (0, "scope")),
    ("ExVCR", (0, "response", "status_code")),
    ("PHP-VCR", (0, "request", "url")),
)
_PORTS_OF_VCR = {"betamax": "Betamax", "vcr-": "R's vcr"}  # by the start of `recorded_with`
_MISSING = object()


def name_of(document: Any) -> str | None:
    """Return the recorder that wrote a parsed file, if it is a well-known one that evalkit does not read."""
    first = _look_up(document, (0,))
    if isinstance(first, Tagged) and "VCR::" in first.tag:
        return "Ruby's VCR"
    for start, name in _PORTS_OF_VCR.items():
        if str(_look_up(document, ("recorded_with",))).startswith(start):
            return name
    if _look_up(document, ("interactions", 0, "response", "code")) is not _MISSING:
        return "go-vcr"  # whose requests have a `host` too
    # vcrpy's requests have a `uri`, or in its oldest files a `host`.
    for calls in (document, _look_up(document, ("interactions",))):
        if any(_look_up(calls, (0, "request", key)) is not _MISSING for key in ("uri", "host")):
            return None
    return next((name for name, keys in _SIGNS if _look_up(document, keys) is not _MISSING), None)


def _look_up(value: Any, keys: tuple[str | int, ...]) -> Any:
    for key in keys:
        has_item = isinstance(value, list) and key == 0 and len(value) > 0
        if not has_item and not (isinstance(value, dict) and key in value):
            return _MISSING
        value = value[key]
    return value
