"""What an HTTP call means for its engine, going by its method."""

from evalkit.cassette import tracing
from evalkit.cassette.calls import Call, Request, Response, header


def is_write(call: Call) -> bool:
    """Say whether a call may have changed the engine."""
    return call.request.method not in ("GET", "HEAD", "OPTIONS", "QUERY")


def is_sure_write(request: Request) -> bool:
    """Say whether a request is meant to change the engine."""
    has_idempotency_key = any("idempotency" in name.lower() for name, _ in request.headers)
    return has_idempotency_key or request.method in ("PUT", "PATCH", "DELETE")


def is_repeatable(call: Call) -> bool:
    """Say whether a second answer is known. A second sample of a model is not."""
    return call.request.method not in ("POST", "PATCH")


def empty_answer(request: Request) -> Response:
    """Answer a read with "not found", and anything else with a success that says nothing."""
    if "protobuf" in header(request.headers, "content-type"):
        return _response(200, "OK", "application/x-protobuf", b"")
    ingestion = tracing.ingestion_of(request)
    if ingestion:
        return _response(200, "OK", "application/json", ingestion.answer)
    if request.method in ("GET", "HEAD"):
        return _response(404, "Not Found", "application/json", b"{}")
    return _response(200, "OK", "application/json", b"{}")


def _response(status: int, reason: str, content_type: str, body: bytes) -> Response:
    return Response(
        status, reason, (("Content-Type", content_type), ("Content-Length", str(len(body)))), body
    )
