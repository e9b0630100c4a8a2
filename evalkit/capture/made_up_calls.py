"""Calls that no engine answered, made up to stand where a recorded one would."""

from evalkit.cassette.calls import Call, Failure, Request, Response, Timing
from evalkit.model import Fault


def unsent(engine: str, request: Request) -> Call:
    return Call(engine, request, failure=Failure("abandoned", message="the case ended before this was sent"))


def refusal(engine: str, request: Request) -> Call:
    return Call(
        engine, request, failure=Failure("not recorded", "connect", "evalkit: this call is not recorded")
    )


def faulty(engine: str, request: Request, fault: Fault) -> Call:
    if fault == "timeout":
        return Call(engine, request, failure=Failure("timeout", message="timed out"))
    if fault == "refused":
        return Call(engine, request, failure=Failure("refused", "connect", "[Errno 111] Connection refused"))
    reason = "Too Many Requests" if fault == "429" else "Internal Server Error"
    body = b'{"error": {"message": "%b"}}' % reason.encode()
    headers = ("Content-Type", "application/json"), ("Content-Length", str(len(body)))
    return Call(engine, request, Response(int(fault), reason, headers, body), timing=Timing(latency=1))
