"""Which scenario runs through which client. A scenario is the function of that name in program/SUITE.py."""

from typing import NamedTuple

HTTPX = ("httpx", "httpx-async", "httpx2", "httpx2-async")
ASYNC = ("httpx-async", "httpx2-async", "aiohttp", "tornado", "httpcore-async", "asyncio")
STDLIB = ("urllib", "http.client", "http.client-by-name")
ADAPTED = ("requests", "urllib3", *STDLIB, *HTTPX, "aiohttp", "botocore")
ON_SOCKETS = ("tornado", "httpcore", "httpcore-async", "socket", "asyncio")  # the last two are hand-written
HTTP = (*ADAPTED, *ON_SOCKETS)
SDKS = ("openai", "openai-async", "anthropic", "anthropic-async", "botocore-s3")


class Scenario(NamedTuple):
    """One thing that can happen to a call, and the clients that it is tried with."""

    name: str
    title: str  # its row in docs/clients.md
    sign: str  # a pattern in what the program sees without evalkit, to show that the scenario took place
    clients: tuple = HTTP


SUITES = {
    "outcomes": [
        Scenario("json_body", "JSON, byte for byte", r"12345678901234567890,.*0\.10,"),
        Scenario("post", "JSON and binary request bodies", "POST.*PUT"),
        Scenario("streamed_upload", "Request body from a generator", "one two", (*ADAPTED[:-1], *ON_SOCKETS)),
        Scenario("multipart", "Multipart upload, random boundary", "00ff0d0a2d2d.*6f74686572"),
        Scenario("error_status", "404 and 503, with their reasons", "404.*Words Of Our Own.*503"),
        Scenario("redirects", "Redirects", "301|document"),
        Scenario("redirected_post", "POST redirected by 303 and 307", "307"),
        Scenario("cookies", "Cookies", r'"jar": \["sessionid", "theme"\].*true|^(?!.*"jar").*signed_in'),
        Scenario("repeated_headers", "Repeated headers", "next.*last"),
        Scenario("no_body", "HEAD, 204 and 304", "200.*204.*304.*version one"),
        Scenario("gzip", "gzip", "12345678901234567890"),
        Scenario("brotli", "brotli", "12345678901234567890"),
        Scenario("zstd", "zstd", "12345678901234567890"),
        Scenario("charsets", "GBK and Shift-JIS", "xc8.*xd5.*x93.*xfa"),
        Scenario("binary", "Binary; a body that ends at the close", "xfe.*xff.*xff.*x00"),
        Scenario("stream", "Event stream, piece by piece", r'"pieces": \["[^"]+", "[^"]+", "[^"]+"\]'),
        Scenario("stream_left", "Endless stream that the program leaves", "data: 0.*data: 1.*document"),
        Scenario("timeout", "Time-out, then a good retry", "Timeout.*second"),
        Scenario("timeout_in_body", "Time-out in the body", "Timeout"),
        Scenario("refused", "Connection refused", "Connect"),
        Scenario("reset", "Reset; closed with no answer", '"error".*"error"'),
        Scenario("dns_failure", "DNS failure", "Connect|gaierror|NameResolution"),
        Scenario("tls_failure", "TLS failure", "SSL|ConnectError"),
        Scenario("cut_off", "Cut-off body", '("error"|the start).*"error"'),
        Scenario("error_text", "Exceptions' messages", "(?i)connect.*certificate"),
        Scenario("abandoned", "Abandoned at a deadline", "TimeoutError.*document"),
        Scenario("cancelled", "Cancelled", '"cancelled": true.*document', ASYNC),
        Scenario("own_dns", "The program's own DNS look-ups", r"127\.0\.0\.1.*gaierror.*document"),
        Scenario(
            "in_process", "ASGI, WSGI and mock transports run for real", r'"ran": \["mock", ".sgi', HTTPX
        ),
    ],
    "startup": [
        Scenario("call_at_import", "Call made at import", "settings.*first"),
        Scenario("connection_from_import", "Session first used at import", "second"),
    ],
    "sdks": [
        Scenario("sdk_answer", "Plain answer", "Hello, 世界!", SDKS),
        Scenario("sdk_stream", "Streamed answer", "Hello.*世界.*!", SDKS),
        Scenario("sdk_stream_left", "Endless stream that the program leaves", "Hello", SDKS),
        Scenario("sdk_stream_cut_off", "Stream cut off", 'Hello.*"error"', SDKS),
        Scenario("sdk_retry", "429, 500, then an answer, by the SDK's retries", "Hello, 世界!", SDKS),
        Scenario("sdk_error_status", "429 raised to the program", "Error.*slow down", SDKS),
        Scenario("sdk_timeout", "Time-out", "TimeoutError", SDKS),
        Scenario("sdk_refused", "Connection refused", "ConnectionError", SDKS),
    ],
}


def pairs(suite):
    """Return each (scenario, client) of a suite, by client so that slow scenarios are spread out."""
    suite_pairs = []
    for client in (*HTTP, *SDKS):
        for scenario in SUITES[suite]:
            if client in scenario.clients:
                suite_pairs.append((scenario, client))
    return suite_pairs


def table(*suites):
    """Return the Markdown table that docs/clients.md must have for these suites."""
    scenarios = [scenario for suite in suites for scenario in SUITES[suite]]
    clients = scenarios[0].clients
    rows = [["scenario", *clients], ["---"] + [":-:"] * len(clients)]
    for scenario in scenarios:
        marks = ["✓" if client in scenario.clients else "–" for client in clients]
        rows.append([scenario.title, *marks])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
