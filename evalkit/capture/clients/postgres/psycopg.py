"""The adapter for psycopg 3, sync and async. Its waits for a connection's socket run the backend."""

from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from evalkit.capture.clients.postgres import conninfo
from evalkit.capture.clients.postgres.libpq import Relay, describe_failure
from evalkit.capture.clients.postgres.pump import SocketWait, Work, wait_for
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Failure

_NOT_OPTIONS = ("autocommit", "prepare_threshold", "context", "row_factory", "cursor_factory")

_relays: WeakValueDictionary[int, Relay] = (
    WeakValueDictionary()
)  # by libpq's socket; a connection holds its own
_is_greeting = ContextVar("is_greeting", default=False)


def install(patches: Patches, library: Any) -> None:
    """Lead each new connection to a backend."""
    patches.require(library, "Connection", "AsyncConnection", "BaseConnection", "waiting")
    _wrap_class_method(patches, library.Connection, "connect", _connect)
    _wrap_class_method(patches, library.AsyncConnection, "connect", _connect_async)
    patches.replace(library, "connect", library.Connection.connect)
    patches.wrap(library.waiting, "wait")(_wait)
    patches.wrap(library.waiting, "wait_async")(_wait_async)
    for name in ("wait_conn", "wait_connect"):  # versions differ in which they use
        if hasattr(library.waiting, name):
            _greet_without_the_loop(patches, library.waiting, name)
    patches.wrap(library.BaseConnection, "cancel")(_cancel)
    patches.wrap(library.Connection, "close")(_close)
    patches.wrap(library.AsyncConnection, "close")(_close_async)
    if hasattr(library.Connection, "cancel_safe"):
        patches.wrap(library.Connection, "cancel_safe")(_cancel)
        patches.wrap(library.AsyncConnection, "cancel_safe")(_cancel_async)
    _keep_host(patches, library.ConnectionInfo)


def _wrap_class_method(patches: Patches, owner: Any, name: str, wrapper: Any) -> None:
    patches.require(owner, name)
    original = getattr(owner, name).__func__

    def patched(cls: Any, /, conninfo: str = "", **keywords: Any) -> Any:
        return wrapper(original.__get__(cls), conninfo, keywords)

    patches.replace(owner, name, classmethod(patched))


def _connect(original: Any, text: str, keywords: dict[str, Any]) -> Any:
    import psycopg

    options, relays = _plan(text, keywords)
    if not relays:
        return _attach(original(text, **keywords), None)
    errors = []
    for relay in relays:
        try:
            _raise_for(relay, relay.backend.pump.run(relay.backend.connect()))
            with relay.listening(options) as changed:
                return _attach(original(text, **keywords | changed), relay)
        except psycopg.OperationalError as error:
            errors.append(error)
    raise errors[-1]


async def _connect_async(original: Any, text: str, keywords: dict[str, Any]) -> Any:
    import psycopg

    options, relays = _plan(text, keywords)
    if not relays:
        return _attach(await original(text, **keywords), None)
    errors = []
    for relay in relays:
        token = _is_greeting.set(True)
        try:
            _raise_for(relay, await relay.backend.pump.run_async(relay.backend.connect()))
            with relay.listening(options) as changed:
                return _attach(await original(text, **keywords | changed), relay)
        except psycopg.OperationalError as error:
            errors.append(error)
        finally:
            _is_greeting.reset(token)
    raise errors[-1]


def _plan(text: str, keywords: dict[str, Any]) -> tuple[conninfo.Options, list[Relay]]:
    """Return a connection's options, and a relay for each server to try unless it is left alone."""
    import psycopg

    given = {name: value for name, value in keywords.items() if name not in _NOT_OPTIONS}
    options = conninfo.with_defaults(psycopg.conninfo.conninfo_to_dict(text, **given))
    servers = conninfo.servers_of(options)
    return options, [] if all(server.is_left_alone() for server in servers) else list(map(Relay, servers))


def _raise_for(relay: Relay, failure: Failure | None) -> None:
    import psycopg

    if failure and failure.kind == "timeout":
        raise psycopg.errors.ConnectionTimeout("connection timeout expired")
    if failure:
        raise psycopg.OperationalError(f"connection failed: {describe_failure(relay.server, failure)}")


def _attach(connection: Any, relay: Relay | None) -> Any:
    connection._evalkit_relay = relay
    if relay:
        _relays[connection.pgconn.socket] = relay
        relay.connected(connection.pgconn.socket)
    else:
        _relays.pop(connection.pgconn.socket, None)
    return connection


def _relay_of(connection: Any) -> Relay | None:
    return getattr(connection, "_evalkit_relay", None)


def _greet_without_the_loop(patches: Patches, waiting: Any, name: str) -> None:
    """The greeting comes at once, and a loop that watched a real socket would put the clock on real time."""

    @patches.wrap(waiting, f"{name}_async")
    async def wait(original: Any, *args: Any, **keywords: Any) -> Any:
        if _is_greeting.get():
            return getattr(waiting, name)(*args, **keywords)
        return await original(*args, **keywords)


def _keep_host(patches: Patches, info_class: Any) -> None:
    """Have `connection.info.host` name the server, and not the folder of the relay's socket."""
    patches.require(info_class, "host")
    original = info_class.host.fget

    def host(info: Any) -> Any:
        relay = _relays.get(info.pgconn.socket) if info.status.name == "OK" else None
        return relay.server.host if relay else original(info)

    patches.replace(info_class, "host", property(host))


def _wait(original: Any, generator: Any, descriptor: int, *args: Any, **keywords: Any) -> Any:
    relay = _relays.get(descriptor)
    done = relay.backend.pump.run(_drive(generator, descriptor, relay)) if relay else None
    return done.value if done else original(generator, descriptor, *args, **keywords)


async def _wait_async(original: Any, generator: Any, descriptor: int, *args: Any, **keywords: Any) -> Any:
    relay = _relays.get(descriptor)
    done = await relay.backend.pump.run_async(_drive(generator, descriptor, relay)) if relay else None
    return done.value if done else await original(generator, descriptor, *args, **keywords)


def _drive(generator: Any, descriptor: int, relay: Relay) -> Work[StopIteration | None]:
    """Run one of psycopg's generators to its end. Return None if it waits for what no statement brings."""
    from psycopg.waiting import Ready

    try:
        wanted = next(generator)
        while True:
            yield from relay.work()
            ready = wanted & (Ready.RW if wait_for(SocketWait(descriptor, False, 0)) else Ready.W)
            if not ready:
                return None
            wanted = generator.send(ready)
    except StopIteration as end:
        return end


def _cancel(original: Any, connection: Any, **keywords: Any) -> None:
    relay = _relay_of(connection)
    if relay:
        relay.backend.link.cancel()
    else:
        original(connection, **keywords)


async def _cancel_async(original: Any, connection: Any, **keywords: Any) -> None:
    relay = _relay_of(connection)
    if relay:
        relay.backend.link.cancel()
    else:
        await original(connection, **keywords)


def _close(original: Any, connection: Any) -> None:
    original(connection)
    _close_relay(connection)


async def _close_async(original: Any, connection: Any) -> None:
    await original(connection)
    _close_relay(connection)


def _close_relay(connection: Any) -> None:
    relay = _relay_of(connection)
    if relay and connection.closed:  # or else it has gone back to its pool
        relay.close()
