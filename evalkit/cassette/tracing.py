"""The requests by which the common tracing services take in their data. These are dropped by default.

What a program reads from such a service, such as a prompt or a feature flag, is behaviour, and is not here.
"""

import re
from typing import NamedTuple

from evalkit.cassette.calls import Request, header


class Ingestion(NamedTuple):
    """One way to send data to a service. The patterns are regular expressions."""

    service: str
    endpoint: str  # the method and the whole path, which may follow a self-hosted server's own prefix
    sender: str = ""  # where other services have such a path too: in the host, User-Agent or Content-Type
    answer: bytes = b"{}"  # the least that the service's SDK takes for a success


_LANGSMITH = r"smith\.langchain\.com |langsmith-(py|js)/"
_INGESTIONS = (
    Ingestion("LangSmith", r"(POST|PATCH) .*/runs(/batch|/multipart|/[\da-f-]{36})?", _LANGSMITH),
    Ingestion("LangSmith", r"POST .*/feedback", _LANGSMITH),
    Ingestion(  # it only tells the SDK how to send its runs
        "LangSmith",
        r"GET .*/info",
        _LANGSMITH,
        answer=b'{"instance_flags": {"zstd_compression_enabled": true}}',
    ),
    Ingestion(
        "Langfuse",
        r"POST .*/api/public/(ingestion|scores|media|otel/v1/traces)",
        answer=b'{"successes": [], "errors": [], "id": "", "mediaId": ""}',
    ),
    Ingestion("Sentry", r"POST .*/api/\d+/(envelope|store|integration/otlp/v1/\w+)"),
    Ingestion(
        "PostHog",
        r"POST .*/(batch|capture|e|i/v1/(analytics/events|ai/events|traces))",
        r"posthog\.com |posthog-\w+/",
        answer=b'{"status": 1, "results": {}}',
    ),
    Ingestion("OpenAI Agents' tracing", r"POST .*/v1/traces/ingest"),
    Ingestion("OTLP", r"POST .*/v1/(traces|metrics|logs)", r"application/x-protobuf"),
    Ingestion("OTLP", r"POST .*", r"otel-otlp-exporter"),
    Ingestion("OTLP", r"\w* /opentelemetry\.proto\.collector\.[\w.]+/Export"),
)

# A quick first look, so that no other request pays for compiling the table.
_WORDS = (
    *("/runs/", "/feedback/", "/info/", "/api/public/", "/envelope/", "/store/", "/batch/", "/capture/"),
    *("/e/", "/i/v1/", "/v1/traces/", "/v1/metrics/", "/v1/logs/", "/opentelemetry.", "otlp"),
)


def ingestion_of(request: Request) -> Ingestion | None:
    """Return the way of sending data that a request is, if it is one."""
    if request.kind not in ("http", "grpc"):
        return None
    host, _, path = request.url.partition("?")[0].partition("://")[2].partition("/")
    agent = header(request.headers, "user-agent").lower()
    text = f"/{path}/ {agent}"
    if not any(word in text for word in _WORDS):
        return None
    endpoint = f"{request.method} /{path.rstrip('/')}"
    sender = f"{host.removesuffix(':443')} {agent} {header(request.headers, 'content-type')}"
    for ingestion in _INGESTIONS:
        if re.fullmatch(ingestion.endpoint, endpoint) and re.search(ingestion.sender, sender):
            return ingestion
    return None
