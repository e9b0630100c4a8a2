"""Sockets and name look-ups. At replay nothing leaves the process, and every attempt is noted."""

import errno
import socket
import sys
from contextvars import ContextVar
from functools import partial
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.functions import function_calls
from evalkit.capture.import_hooks import wrap
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.network import allowed
from evalkit.cassette.calls import DNS_ENGINE

# Makes a client meet a recorded failure where it met the real one, so that it wraps it the same way.
pending_error: ContextVar[OSError | None] = ContextVar("pending_error", default=None)

_LOOK_UPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo")
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_ASKS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"}


def install() -> None:
    for name in _LOOK_UPS:
        wrap(socket, name)(_look_up)
    # These resolve a host name before the audit event is raised, so they are checked earlier too.
    for name in ("connect", "connect_ex", "sendto"):
        wrap(socket.socket, name)(_reach)

    @wrap(socket.socket, "listen")
    def listen(original: Any, own: socket.socket, *backlog: int) -> None:
        original(own, *backlog)
        if own.family in (socket.AF_INET, socket.AF_INET6):
            allowed.listening.add(own)

    @wrap(socket, "socketpair")
    def socketpair(original: Any, *args: Any, **kwargs: Any) -> Any:
        with clock.unaffected():  # on Windows a pair is a connection to ourselves
            return original(*args, **kwargs)

    if not session.current().live:
        sys.addaudithook(_audit)  # catches `_socket`, and functions that were imported before the patches


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _SENDS:
        _check(args[1])
    elif event in _ASKS and not inside_call.get() and not _needs_no_recording(_host_in(args[0])):
        _block(_host_in(args[0]), "a name look-up that evalkit cannot record")


def _reach(original: Any, own: socket.socket, *args: Any) -> Any:
    if error := pending_error.get():
        raise error
    if args and not session.current().live:
        _check(args[-1])
    return original(own, *args)


def _check(address: Any) -> None:
    if address is None:
        return
    if not session.current().allowed.address(address):
        where = f"{address[0]}:{address[1]}" if isinstance(address, tuple) else str(address)
        _block(where, "a connection that is not HTTP from a supported client. See `functions` and `allow`")
    clock.keep_real_pace()


def _block(address: str, why: str) -> None:
    now = session.current()
    if now.is_forked or not inside_call.get():  # inside a pinned function, whose value is recorded
        now.escaped(address, why)
    raise OSError(errno.ENETUNREACH, f"evalkit: {address} cannot be reached at replay")


def _look_up(original: Any, *args: Any, **kwargs: Any) -> Any:
    if error := pending_error.get():
        raise error
    host = _host_in(args[0] if args else kwargs.get("host"))
    ask = partial(original, *args, **kwargs)
    reverse = original.__name__ in ("gethostbyaddr", "getnameinfo")
    if session.current().allowed.host(host):
        found = ask()
        if original.__name__ == "getaddrinfo":
            allowed.resolved.update({entry[4][0]: host for entry in found})
        return found
    if _needs_no_recording(host) and not (reverse and host[:1].isdigit() and not host.startswith("127.")):
        with within_call():
            return ask()
    if inside_call.get() and not session.current().live:
        _block(host, "a name look-up")
    name = "this machine" if host == socket.gethostname() else host
    options = {"args": [int(arg) if isinstance(arg, int) else arg for arg in args[1:]], **kwargs}
    options.pop("host", None)
    return function_calls.call(
        DNS_ENGINE, f"{original.__name__}/{name}", options if any(options.values()) else {}, ask
    )


def _needs_no_recording(host: str) -> bool:
    return allowed.is_local_or_numeric(host) or session.current().allowed.host(host)


def _host_in(argument: Any) -> str:
    host = argument[0] if isinstance(argument, tuple) else argument
    return host.decode("ascii", "replace") if isinstance(host, bytes) else str(host or "")
