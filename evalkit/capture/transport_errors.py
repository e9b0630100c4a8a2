"""Transport errors as a cassette stores them, and back. Classes come from the table here alone."""

import re
import socket
from collections.abc import Iterator

from evalkit.cassette.calls import Failure, Phase

# kind → its class; subclasses stand before their bases
_KINDS = {
    "dns": "gaierror",
    "host-unknown": "herror",
    "timeout": "TimeoutError",
    "certificate": "SSLCertVerificationError",
    "tls-closed": "SSLEOFError",
    "tls": "SSLError",
    "refused": "ConnectionRefusedError",
    "reset": "ConnectionResetError",
    "aborted": "ConnectionAbortedError",
    "broken-pipe": "BrokenPipeError",
    "network": "OSError",
}
_ERRNO = re.compile(r"\[Errno (-?\d+)\] (.*)", re.DOTALL)


def to_failure(error: BaseException, phase: Phase) -> Failure:
    """Names an error by the deepest system error behind it."""
    if not isinstance(error, Exception):
        return Failure("abandoned")
    for cause in reversed(list(_chain(error))):
        if type(cause).__name__ == "CertificateError":  # urllib3's own, for a host name that does not match
            return Failure("certificate", phase, str(cause))
        for kind in _KINDS:
            if isinstance(cause, _class_of(kind)):
                return Failure(kind, phase, str(cause))
    return Failure("network", phase, str(error))


def to_exception(failure: Failure) -> OSError:
    kind = _class_of("timeout" if failure.kind == "abandoned" else failure.kind)
    if numbered := _ERRNO.fullmatch(failure.message):
        return kind(int(numbered[1]), numbered[2])
    return kind(1, failure.message) if is_tls(failure) else kind(failure.message or failure.kind)


def is_tls(failure: Failure) -> bool:
    return _KINDS.get(failure.kind, "").startswith("SSL")


def _class_of(kind: str) -> type[OSError]:
    import builtins
    import ssl

    name = _KINDS.get(kind, "ConnectionError")
    found: type[OSError] = next(
        getattr(home, name) for home in (builtins, socket, ssl) if hasattr(home, name)
    )
    return found


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then its causes; not an earlier error that the program was handling at the time."""
    for _ in range(10):
        if error is None:
            return
        yield error
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[-1]
        else:
            error = error.__cause__ or next((a for a in error.args if isinstance(a, BaseException)), None)
