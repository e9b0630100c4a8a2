"""The adapter for psycopg2. The callback that it offers for its waits runs the backend."""

from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from evalkit.capture.clients.postgres import conninfo, wire
from evalkit.capture.clients.postgres.chores import Chore, as_chore
from evalkit.capture.clients.postgres.libpq import describe_failure
from evalkit.capture.clients.postgres.psycopg2_copy import CopyingCursor, CopyingRelay
from evalkit.capture.clients.postgres.pump import SocketWait, wait_for
from evalkit.capture.patching import Patches

_relays: WeakKeyDictionary[Any, CopyingRelay] = WeakKeyDictionary()  # by connection
_connecting: ContextVar[CopyingRelay | None] = ContextVar("connecting", default=None)


def install(patches: Patches, library: Any) -> None:
    """Lead each new connection to a backend."""
    patches.wrap(library, "_connect")(_connect)
    patches.wrap(library.extensions, "set_wait_callback")(_set_wait_callback)
    patches.when_imported("psycopg2.pool", _patch_pool)
    patches.on_undo(lambda: library.extensions.set_wait_callback(None))


def _patch_pool(patches: Patches, pool: Any) -> None:
    patches.wrap(pool.AbstractConnectionPool, "_connect")(as_chore(Chore.SETUP))


def _set_wait_callback(original: Any, callback: Any) -> None:
    """Keep ours against the program's own, while a connection needs it."""
    if not _relays:
        original(callback)


def _connect(original: Any, dsn: str, connection_factory: Any = None, **asynchronous: Any) -> Any:
    from psycopg2 import OperationalError, extensions

    options = conninfo.with_defaults(extensions.parse_dsn(dsn))
    servers = conninfo.servers_of(options)
    if any(asynchronous.values()) or all(server.is_left_alone() for server in servers):
        return original(dsn, connection_factory=connection_factory, **asynchronous)
    extensions.set_wait_callback(_wait)  # only now, since it holds for every connection
    factory = _with_mixin(
        connection_factory or extensions.connection, _RelayedConnection, extensions.connection
    )
    errors = []
    for server in servers:
        relay = CopyingRelay(server)
        token = _connecting.set(relay)
        try:
            failure = relay.backend.pump.run(relay.backend.connect())
            if failure:
                raise OperationalError(f"{describe_failure(server, failure)}\n")
            with relay.listening(options) as changed:
                connection = original(extensions.make_dsn(dsn, **changed), connection_factory=factory)
            relay.connected(connection.fileno())
            return connection
        except OperationalError as error:
            errors.append(error)
        finally:
            _connecting.reset(token)
    raise errors[-1]


def _wait(connection: Any) -> None:
    from psycopg2 import extensions

    relay = _connecting.get()
    relay = _relays.setdefault(connection, relay) if relay else _relays.get(connection)
    while (state := connection.poll()) != extensions.POLL_OK:
        if relay and (state == extensions.POLL_READ or relay.is_greeted()):
            relay.backend.pump.run(relay.work())
        else:
            wait_for(SocketWait(connection.fileno(), to_write=state == extensions.POLL_WRITE))


@cache
def _with_mixin(factory: Any, mixin: type, base: type) -> Any:
    """Return a class that has the mixin just above psycopg2's own class, and below all that adds to that."""
    if not isinstance(factory, type) or issubclass(factory, mixin):
        return factory
    mixed = type(base.__name__, (mixin, base), {"__module__": base.__module__})
    if factory is base:
        return mixed
    return type(factory.__name__, (factory, mixed), {"__module__": factory.__module__})


class _RelayedConnection:
    """What a connection to a backend does otherwise than its class."""

    @property
    def evalkit_relay(self) -> CopyingRelay:
        return _relays[self]

    def cursor(self: Any, name: Any = None, cursor_factory: Any = None, *args: Any, **keywords: Any) -> Any:
        from psycopg2.extensions import cursor

        factory = _with_mixin(cursor_factory or self.cursor_factory or cursor, CopyingCursor, cursor)
        return super().cursor(name, factory, *args, **keywords)  # type: ignore[misc]

    def lobject(self, *args: Any, **keywords: Any) -> Any:
        from psycopg2 import NotSupportedError

        [error] = self.evalkit_relay.backend.link.refuse("FUNCTION", "the calls for large objects").messages
        raise NotSupportedError(wire.report_fields(error.content)["M"])

    def cancel(self) -> None:
        self.evalkit_relay.backend.link.cancel()

    def close(self) -> None:
        super().close()  # type: ignore[misc]
        self.evalkit_relay.close()
