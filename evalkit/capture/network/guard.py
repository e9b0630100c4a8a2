"""Watches sockets and name look-ups. At replay nothing leaves the process, and every attempt is noted."""

import os
import socket
from contextvars import ContextVar
from functools import partial
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.network import allowed, explained, isolation, own_servers, wire
from evalkit.capture.network.unrecorded import NOT_HTTP, block
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import DNS_ENGINE

# The next look-up or connection raises this. So a client meets a recorded failure where it met the real one,
# and wraps it in the same way.
pending_error: ContextVar[OSError | None] = ContextVar("pending_error", default=None)

_REVERSE_LOOK_UPS = ("gethostbyaddr", "getnameinfo")
_LOOK_UPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", *_REVERSE_LOOK_UPS)
_SEND_EVENTS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOK_UP_EVENTS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"}

_LOOK_UP_BLOCKED = (
    "this name look-up was blocked, because evalkit cannot record it. "
    "Name the function that makes it in the `functions` setting, or add the host to `allow`"
)


def install(patches: Patches, live: bool) -> None:
    """Record or replay name look-ups and, at replay, block every address that is not allowed."""
    patches.on_undo(allowed.learned.clear)
    allowed.learned.worker = os.getpid()
    patches.when_imported("uvloop", lambda *_: own_servers.expect())
    wire.install(patches)
    for name in _LOOK_UPS:
        patches.wrap(socket, name)(_look_up)
    # These resolve a host name before the audit event is raised, so they are checked earlier too.
    for name in ("connect", "connect_ex"):
        patches.wrap(socket.socket, name)(partial(_connect, patches))
    patches.wrap(socket.socket, "sendto")(_connect_or_send)
    patches.wrap(socket.socket, "bind")(_bind)
    patches.wrap(socket.socket, "listen")(_listen)
    patches.wrap(socket, "socketpair")(_socketpair)
    if session.current().has_real_keys:
        explained.install(patches)
    if not live:
        # This catches `_socket`, and functions that were imported before the patches.
        patches.on_audit(_SEND_EVENTS | _LOOK_UP_EVENTS, _audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _SEND_EVENTS and not session.current().may_connect():
        _check_address(args[1])
    elif event in _LOOK_UP_EVENTS and not inside_call.get():
        host = _host_of(args[0])
        if not allowed.is_local_or_numeric(host) and not session.current().allowed.host(host):
            block(host, _LOOK_UP_BLOCKED)


def _bind(original: Any, sock: socket.socket, address: Any) -> None:
    original(sock, address)
    if sock.family in (socket.AF_INET, socket.AF_INET6) and not address[1]:
        allowed.learned.chosen_ports.add(sock.getsockname()[1])


def _listen(original: Any, sock: socket.socket, *backlog: int) -> None:
    original(sock, *backlog)
    if sock.family in (socket.AF_INET, socket.AF_INET6):
        allowed.learned.add_listener(sock)


def _socketpair(original: Any, *args: Any, **kwargs: Any) -> Any:
    with clock.restoring_pace():  # on Windows a pair is a connection to ourselves
        return original(*args, **kwargs)


def _connect(patches: Patches, original: Any, sock: socket.socket, address: Any) -> Any:
    _raise_pending_error()
    if wire.takes(sock, address):
        return wire.connect(patches, sock, address, returns_errno=original.__name__ == "connect_ex")
    try:
        return _connect_or_send(original, sock, address)
    finally:
        if session.current().live and isinstance(address, tuple):
            session.current().allowed.address(address)  # finds a server of the target's that has just begun


def _connect_or_send(original: Any, sock: socket.socket, *args: Any) -> Any:
    _raise_pending_error()
    if args and session.current().may_connect():
        explained.add_address(args[-1])
    elif args:
        _check_address(args[-1])
    if args and sock.type == socket.SOCK_STREAM and inside_call.get() is not True:
        _note_unread_connection(args[-1])
    return original(sock, *args)


def _note_unread_connection(address: Any) -> None:
    """Note a connection that no adapter makes, unless it stays within the target."""
    current = session.current()
    if not isinstance(address, tuple):
        current.model_watch().lose_sight_of(path for path in current.suite.allow if path == address)
    elif not allowed.was_served(address[:2]) and not allowed.learned.is_own_port(address[1]):
        current.model_watch().lose_sight_of([f"{address[0]}:{address[1]}"])


def _raise_pending_error() -> None:
    error = pending_error.get()
    if error:
        raise error


def _check_address(address: Any) -> None:
    """Block an address that is not allowed. For one that is, have the clock keep pace with the real one."""
    if address is None:
        return
    if session.current().allowed.address(address):
        clock.keep_real_pace()
    elif isinstance(address, tuple):
        block(f"{address[0]}:{address[1]}", NOT_HTTP)
    else:
        block(str(address), NOT_HTTP)


def _look_up(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Look a name up, and remember its addresses, so that a connection to one of them is known by name."""
    _raise_pending_error()
    if original.__name__ == "getaddrinfo" and (by_name := wire.unresolved(*args[:2])):
        return by_name
    result = _record_or_replay_look_up(original, *args, **kwargs)
    host = _host_of(args[0] if args else kwargs.get("host"))
    if original.__name__ == "getaddrinfo" and host:
        allowed.learned.add_look_up(host, [address[0] for *_, address in result])
    elif original.__name__ == "gethostbyname":
        allowed.learned.add_look_up(host, [result])
    return result


def _record_or_replay_look_up(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Record or replay a name look-up like a function's call, unless its host is allowed or local."""
    function_name = original.__name__
    host = _host_of(args[0] if args else kwargs.get("host"))
    run = partial(original, *args, **kwargs)
    if session.current().allowed.host(host):
        result = run()
        if function_name == "getaddrinfo":
            ip_addresses = [address[0] for *_, address in result]
            allowed.learned.add_host(host, ip_addresses)
            isolation.add_allowed_host(host, ip_addresses)
        return result
    if not _asks_name_server(function_name, host):
        with within_call():
            return run()
    if inside_call.get() and not session.current().may_connect():
        block(host, _LOOK_UP_BLOCKED)
    if host == socket.gethostname():
        host = "this machine"  # a replay may run on another one
    from evalkit.capture.functions import function_calls  # most programs look up no name themselves

    arguments = _other_arguments(args, kwargs)
    return function_calls.record_or_replay(DNS_ENGINE, f"{function_name}/{host}", arguments, run)


def _asks_name_server(function_name: str, host: str) -> bool:
    if not allowed.is_local_or_numeric(host):
        return True
    is_remote_address = host[:1].isdigit() and not host.startswith("127.")
    return function_name in _REVERSE_LOOK_UPS and is_remote_address


def _other_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return a look-up's arguments other than the host, as a cassette stores them."""
    positional = []
    for value in args[1:]:
        if isinstance(value, int):
            value = int(value)  # for enums such as AF_INET
        positional.append(value)
    arguments = {"args": positional, **kwargs}
    arguments.pop("host", None)
    if not any(arguments.values()):
        return {}
    return arguments


def _host_of(host_or_address: Any) -> str:
    host = host_or_address
    if isinstance(host, tuple):
        host = host[0]
    if isinstance(host, bytes):
        return host.decode("ascii", "replace")
    return str(host or "")
