"""The parts of a request that say how, when or on whose account it was sent, and not what it asks.

docs/reference/cassettes.md lists them.
"""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from evalkit.cassette.calls import Request, header
from evalkit.model import Json

NOT_MATCHED = "(not matched)"  # in place of a value, where only its presence counts

_UNMATCHED_HEADERS = re.compile(
    # the client's own
    r"user-agent|date|content-length|accept-encoding|host|expect"
    # hop by hop
    r"|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings"
    # tracing
    r"|traceparent|tracestate|baggage|b3|x-b3-.*|sentry-trace|newrelic|x-datadog-.*|uber-trace-id"
    r"|x-amzn-trace-id|x-cloud-trace-context|(x-)?(ms-)?(client-)?(request|correlation)-id"
    # idempotency
    r"|(.*-)?idempotency-(key|token)"
    # signatures
    r"|(.*-)?signature(-input)?|(content-)?digest|content-md5|x-(amz|ms|goog)-date|x-amz-content-sha256"
    r"|x-amz-security-token|x-amz-(sdk-)?checksum-.*"
    # what SDKs and browsers say about themselves
    r"|x-stainless-.*|amz-sdk-.*|x-goog-api-client|x-fern-.*|x-.*-user-agent|x-elastic-client-meta"
    r"|sec-fetch-.*"
)
# Of those, the ones that a program sets and a service may demand. No client adds them of its own accord.
_DEMANDED_HEADERS = re.compile(
    r"user-agent|(.*-)?signature(-input)?|(content-)?digest|(.*-)?idempotency-(key|token)"
    r"|(x-)?(client-)?(request|correlation)-id"
)
# What a client calls itself where the program has not set a User-Agent.
_DEFAULT_USER_AGENT = re.compile(
    r"(python[\w-]*|curl|wget|axios|node-fetch|go-http-client|okhttp|java[\w-]*|boto\w*|ruby|deno|bun)/"
    r"|\w+/(python|js) |node$|undici$|ruby$"
)
_DEFAULT_HEADERS = {("accept", "*/*"), ("accept-language", "*")}  # to send these is to send nothing

# SDKs take these from the machine's settings. They choose who pays, and not what is answered.
BILLING_HEADERS = ("openai-organization", "openai-project", "x-goog-user-project", "x-goog-quota-user")

# The parameters of a signed URL that are new each time that it is signed.
SIGNATURES = {
    "x-amz-signature",
    "x-goog-signature",
    "x-oss-signature",
    "oauth_signature",
    "signature",
    "sig",
}
_SIGNING_TIMES = {"x-amz-date", "x-goog-date", "x-oss-date", "oauth_timestamp", "timestamp", "expires", "se"}
_OTHER_SIGNING_PARTS = {
    *("x-amz-credential", "x-goog-credential", "x-oss-credential", "x-amz-security-token"),
    *("oauth_nonce", "st", "skt", "ske"),
}


def without_noise(request: Request, *, mark_demanded: bool = False) -> Request:
    """Return the request as a cassette stores it: no unmatched header, and no random multipart boundary.

    With `mark_demanded`, an unmatched header that the program itself set stays, without its value.
    """
    headers = []
    for name, value in request.headers:
        lower_name = name.lower()
        if _is_matched(lower_name):
            if (lower_name, value) not in _DEFAULT_HEADERS:
                headers.append((name, value))
        elif mark_demanded and lower_name == "host" and _names_another_host(value, request.url):
            headers.append((name, value))
        elif mark_demanded and _is_set_by_program(lower_name, value):
            headers.append((name, NOT_MATCHED))
    request = Request(request.method, request.url, tuple(headers), request.body, request.kind)
    if request.body:
        return _with_fixed_boundary(request)
    return request


def without_marks(request: Request) -> Request:
    """Return the request without the headers of which only the presence is known."""
    return request._replace(headers=tuple(pair for pair in request.headers if pair[1] != NOT_MATCHED))


def mask_signature(parameters: dict[str, Json]) -> None:
    """Replace in place the values that differ each time a URL is signed, if these are a signed URL's."""
    names = {name.lower() for name in parameters}
    if names.isdisjoint(SIGNATURES) or names.isdisjoint(_SIGNING_TIMES):
        return
    for name in parameters:
        if name.lower() in SIGNATURES | _SIGNING_TIMES | _OTHER_SIGNING_PARTS:
            parameters[name] = NOT_MATCHED


@lru_cache(256)
def _is_matched(name: str) -> bool:
    return name not in BILLING_HEADERS and not _UNMATCHED_HEADERS.fullmatch(name)


def _names_another_host(value: str, url: str) -> bool:
    """Say whether a Host header chooses a site of its own, as behind a gateway."""
    if url.startswith((f"http://{value}/", f"https://{value}/")):  # nearly always, and quicker than parsing
        return False
    host = urlsplit(url).hostname or ""
    return host.isascii() and re.sub(r":\d+$", "", value.lower()).strip("[].") != host.strip(".")


@lru_cache(256)
def _is_set_by_program(name: str, value: str) -> bool:
    if name == "user-agent":
        return not _DEFAULT_USER_AGENT.match(value.lower())
    return bool(_DEMANDED_HEADERS.fullmatch(name))


def _with_fixed_boundary(request: Request) -> Request:
    content_type = header(request.headers, "content-type")
    boundary = "boundary=" in content_type and re.search(r'boundary="?([^";]+)', content_type)
    if not boundary:
        return request
    headers = []
    for name, value in request.headers:
        if name.lower() == "content-type":
            value = value.replace(boundary[0], "boundary=BOUNDARY").rstrip('"')
        headers.append((name, value))
    body = request.body.replace(b"--" + boundary[1].encode("latin-1"), b"--BOUNDARY")
    return request._replace(headers=tuple(headers), body=body)
