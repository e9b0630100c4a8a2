"""Turns transport errors into the failures that a cassette stores, and back.

Exception classes come only from the table here, never from a name in a cassette.
"""

import builtins
import re
import socket

from evalkit.cassette.calls import Failure, Phase

WRONG_HOST_NAME = "CertificateError"  # urllib3's own exception, where it checks the name itself

# A kind of failure → the name of its exception class. Subclasses come before their bases.
_CLASS_NAMES = {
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
# A program that waits for a server of its own to start tries again only after a refusal.
_RAISED_AS = {"abandoned": "timeout", "not recorded": "refused"}
_ERRNO_AND_TEXT = re.compile(r"\[Errno (-?\d+)\] (.*)", re.DOTALL)
_SSL_ERROR_SSL = 1  # the `errno` of a failure in the TLS protocol
_MAX_CAUSES = 10  # a chain of causes may be a loop


def to_failure(error: BaseException, phase: Phase) -> Failure:
    """Describe an error for a cassette, by the deepest system error behind it."""
    if not isinstance(error, Exception):  # such as a task's cancellation
        return Failure("abandoned")
    for cause in reversed(_error_and_causes(error)):
        if type(cause).__name__ == WRONG_HOST_NAME:
            return Failure("certificate", phase, str(cause), raised=WRONG_HOST_NAME)
        for kind in _CLASS_NAMES:
            if isinstance(cause, _class_of(kind)):
                return Failure(kind, phase, str(cause))
    return Failure("network", phase, str(error))


def to_exception(failure: Failure) -> OSError:
    """Return the system error to raise for a recorded failure."""
    error_class = _class_of(_RAISED_AS.get(failure.kind, failure.kind))
    match = _ERRNO_AND_TEXT.fullmatch(failure.message)
    if match:
        return error_class(int(match[1]), match[2])
    if is_tls(failure):
        return error_class(_SSL_ERROR_SSL, failure.message)
    return error_class(failure.message or failure.kind)


def is_tls(failure: Failure) -> bool:
    """Return whether the failure is one of TLS, such as a certificate that was refused."""
    return _CLASS_NAMES.get(failure.kind, "").startswith("SSL")


def _class_of(kind: str) -> type[OSError]:
    import ssl  # slow to import, and most cases meet no failure

    name = _CLASS_NAMES.get(kind, "ConnectionError")
    module = next(module for module in (builtins, socket, ssl) if hasattr(module, name))
    error_class: type[OSError] = getattr(module, name)
    return error_class


def _error_and_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < _MAX_CAUSES:
        cause = _cause_of(chain[-1])
        if cause is None:
            break
        chain.append(cause)
    return chain


def _cause_of(error: BaseException) -> BaseException | None:
    """Return the error behind this one. An earlier error that the program was handling does not count."""
    if isinstance(error, BaseExceptionGroup):
        last: BaseException = error.exceptions[-1]
        return last
    if error.__cause__:
        return error.__cause__
    if type(error).__name__ in ("NewConnectionError", "ConnectTimeoutError"):  # urllib3 1.26 names no cause
        return error.__context__
    for argument in error.args:
        if isinstance(argument, BaseException):
            return argument
    return None
