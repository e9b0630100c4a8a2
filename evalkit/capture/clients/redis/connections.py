"""Says which of redis-py's connections are captured, and turns what they send into requests."""

import hashlib
import os
from collections import deque
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from evalkit.capture import session
from evalkit.capture.nested_calls import inner_effects, inside_call
from evalkit.capture.silenced import is_declared_silent
from evalkit.cassette.calls import Request
from evalkit.cassette.protocols.redis import LOCK_SCRIPT, RESP_3, to_request
from evalkit.cassette.protocols.redis_commands import Command, name_of
from evalkit.cassette.secrets.names import password_headers
from evalkit.cassette.secrets.spellings import to_text

_logins: WeakKeyDictionary[Any, tuple[Any, ...]] = WeakKeyDictionary()  # by credential provider


class ConnectionState:
    """What the adapter keeps for one connection."""

    def __init__(self, connection: Any) -> None:
        # Taken once, since a connection changes these as it meets its server, which it does not at replay.
        self.url = _url_of(connection)
        self.headers = _headers_of(connection)
        self.path = os.path.abspath(connection.path) if hasattr(connection, "path") else None
        self.has_server = type(connection)._connect.__module__.startswith("redis.")  # fakeredis has none
        self.seems_open = False  # to the client, whether or not it has a socket
        self.is_going_out = False  # what it sends meanwhile is part of a call that is under way
        self.unread: deque[Any] = deque()  # round trips whose replies the client has yet to read

    def hang_up(self) -> None:
        """Hear that the connection is closed, so that the replies that are unread will stay so."""
        self.seems_open = False
        if not self.is_going_out:
            while self.unread:
                self.unread.pop().close()


def state_of(connection: Any) -> ConnectionState:
    """Return the adapter's state of a connection."""
    if "_evalkit" not in vars(connection):
        connection._evalkit = ConnectionState(connection)
    state: ConnectionState = connection._evalkit
    return state


def is_captured(connection: Any) -> bool:
    """Say whether what a connection sends now goes through the session."""
    state = state_of(connection)
    if state.is_going_out or not state.has_server:
        return False
    current = session.current()
    is_allowed = current.allowed.address(state.path) if state.path else current.allowed.url(state.url)
    if is_allowed or inside_call.get():
        return is_declared_silent(current.declared_engine(state.url))
    return True


def is_watched(connection: Any) -> bool:
    """Say whether anything is to hear of what a connection sends now."""
    is_functions = inner_effects() is not None and state_of(connection).has_server
    return is_functions or is_captured(connection) or may_be_cache(connection)


def may_be_cache(connection: Any) -> bool:
    """Say whether this is a live run, whose settings do not say if the connection's server is a cache."""
    state = state_of(connection)
    if state.is_going_out or not state.has_server or not session.current().live:
        return False
    engine = session.current().declared_engine(state.url)
    return engine is None or (engine.cache is None and not engine.drop)


def request_for(connection: Any, commands: list[Command]) -> Request:
    """Return the request for commands that a connection sends together."""
    state = state_of(connection)
    headers = state.headers
    if len(commands) == 1 and name_of(commands[0]) == "EVALSHA" and _lock_scripts() & {*commands[0][1:2]}:
        headers += (LOCK_SCRIPT,)
    return to_request(state.url, headers, commands)


def unpack(packed: bytes) -> list[Command]:
    """Return the commands that the client has packed: each is a count, and then sizes and strings."""
    position = 0

    def number() -> int:
        nonlocal position
        start, end = position + 1, packed.index(b"\r\n", position)
        position = end + 2
        return int(packed[start:end])

    def string() -> bytes:
        nonlocal position
        size = number()
        start = position
        position += size + 2
        return packed[start : start + size]

    commands = []
    while position < len(packed):
        commands.append([string() for _ in range(number())])
    return commands


def _url_of(connection: Any) -> str:
    """Return the address without a password, and with nothing that depends on the machine."""
    if hasattr(connection, "path"):
        return f"redis://{os.path.basename(connection.path)}/{connection.db or 0}"
    host, port = getattr(connection, "host", ""), getattr(connection, "port", 0)
    manager = getattr(_pool_of(connection), "sentinel_manager", None)
    if manager:  # only a sentinel knows the server, so the first sentinel stands for it
        settings = [sentinel.connection_pool.connection_kwargs for sentinel in manager.sentinels]
        host, port = min((each["host"], each["port"]) for each in settings)
    if ":" in host:
        host = f"[{host}]"
    return f"redis://{host}:{port}/{connection.db or 0}"


def _headers_of(connection: Any) -> tuple[tuple[str, str], ...]:
    headers = []
    if str(getattr(connection, "protocol", 2)) == "3":
        headers.append(RESP_3)
    user, password = _login_of(connection)
    if user not in ("", "default"):
        headers.append(("Db-User", user))
    headers += password_headers(password)
    service = getattr(_pool_of(connection), "service_name", None)
    if service:
        headers.append(("Service", service))
    return tuple(headers)


def _login_of(connection: Any) -> tuple[str, str]:
    """Return the user and the password. A provider is asked once, at replay too, and then by the client."""
    login: tuple[Any, ...] = getattr(connection, "username", None), getattr(connection, "password", None)
    provider = getattr(connection, "credential_provider", None)
    if provider:
        if provider not in _logins:
            try:
                _logins[provider] = (None, *provider.get_credentials())[-2:]
            except Exception:  # it may work only in the event loop, and the client reports what else is wrong
                _logins[provider] = type(provider).__name__, None
        login = _logins[provider]
    user, password = (to_text(part) if isinstance(part, bytes) else str(part or "") for part in login)
    return user, password


def _pool_of(connection: Any) -> Any:
    return getattr(connection, "connection_pool", None)  # only a connection through a sentinel has it


@cache
def _lock_scripts() -> set[bytes]:
    """Return the digests of the scripts that release and extend the client's locks."""
    from redis.asyncio.lock import Lock as AsyncLock
    from redis.lock import Lock

    scripts = [text for lock in (Lock, AsyncLock) for name, text in vars(lock).items() if name[:4] == "LUA_"]
    return {hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest().encode() for text in scripts}
