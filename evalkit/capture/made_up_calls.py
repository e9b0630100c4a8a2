"""Calls that no engine answered, made up to take the place of a recorded one."""

from evalkit.cassette.calls import Call, Failure, Request, Response, Timing
from evalkit.model import Fault

_REASONS = {"429": "Too Many Requests", "500": "Internal Server Error"}


def unsent(engine: str, request: Request) -> Call:
    """Return a call that never answers, for a thread that had not got this far when the live run ended."""
    failure = Failure("abandoned", message="the case ended before this was sent")
    return Call(engine, request, failure=failure)


def refused(engine: str, request: Request) -> Call:
    """Return a call that fails to connect, for a request that the cassette lacks."""
    failure = Failure("not recorded", "connect", "evalkit: this call is not recorded")
    return Call(engine, request, failure=failure)


def faulty(engine: str, request: Request, fault: Fault) -> Call:
    """Return a call that fails in the given way."""
    if fault == "timeout":
        return Call(engine, request, failure=Failure("timeout", message="timed out"))
    if fault == "refused":
        return Call(engine, request, failure=Failure("refused", "connect", "[Errno 111] Connection refused"))
    reason = _REASONS[fault]
    body = b'{"error": {"message": "%b"}}' % reason.encode()
    headers = (("Content-Type", "application/json"), ("Content-Length", str(len(body))))
    return Call(engine, request, Response(int(fault), reason, headers, body), timing=Timing(latency=1))
