"""The adapter for asyncpg. Its protocol gets a transport that leads to a backend."""

import asyncio
import getpass
import inspect
import itertools
import json
import os
import ssl
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from evalkit.capture import transport_errors
from evalkit.capture.clients.postgres import answers, wire
from evalkit.capture.clients.postgres.backend import Backend
from evalkit.capture.clients.postgres.calls import REJECTED
from evalkit.capture.clients.postgres.chores import Chore, as_async_chore
from evalkit.capture.clients.postgres.server import Security, Server
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Failure

_backends: WeakValueDictionary[int, Backend] = WeakValueDictionary()  # by the key that cancels a statement
_cancel_keys = itertools.count(1)
_passwords_from_file: set[str | None] = set()
_stated = ContextVar("stated", default="")  # the arguments of the connection that is being made


def install(patches: Patches, library: Any) -> None:
    """Lead each new connection to a backend."""
    patches.require(library, "connect_utils", "Connection", "Pool")
    patches.wrap(library.connect_utils, "_connect")(_note_arguments)
    patches.wrap(library.connect_utils, "_connect_addr")(_connect)
    patches.wrap(library.connect_utils, "_read_password_from_pgpass")(_note_password)
    patches.wrap(library.connect_utils, "_cancel")(_cancel)
    patches.wrap(library.Pool, "_get_new_connection")(as_async_chore(Chore.SETUP))
    patches.wrap(library.Connection, "_introspect_types")(_look_up_each_type)
    patches.wrap(library.Connection, "_introspect_types")(as_async_chore(Chore.LOOK_UP))


async def _note_arguments(original: Any, **arguments: Any) -> Any:
    token = _stated.set(" ".join(str(arguments.get(name)) for name in ("dsn", "user", "database")))
    try:
        return await original(**arguments)
    finally:
        _stated.reset(token)


def _note_password(original: Any, **arguments: Any) -> Any:
    password = original(**arguments)
    _passwords_from_file.add(password)
    return password


async def _connect(original: Any, *, addr: Any, loop: Any, params: Any, **others: Any) -> Any:
    from asyncpg.protocol.protocol import Protocol

    if _server_of(addr, params, None).is_left_alone():
        return await original(addr=addr, loop=loop, params=params, **others)
    password = params.password() if callable(params.password) else params.password
    if inspect.isawaitable(password):
        password = await password

    backend = Backend(_server_of(addr, params, password))
    key = next(_cancel_keys)
    _backends[key] = backend
    failure = await backend.pump.run_async(backend.connect(key))
    if failure:
        raise _to_exception(failure, addr)
    connected = loop.create_future()
    protocol = Protocol(addr, connected, params, others["record_class"], loop)
    transport = _Transport(backend, protocol, loop)
    await connected
    connection = others["connection_class"](protocol, transport, loop, addr, others["config"], params)
    protocol.set_connection(connection)
    return connection


def _server_of(address: Any, params: Any, password: str | None) -> Server:
    if isinstance(address, str):
        host, port = os.path.dirname(address), int(address.rpartition(".")[2])
    else:
        host, port = address
    negotiation = getattr(params, "ssl_negotiation", None)
    security = Security(
        password=lambda: password,
        tls_context=lambda: ssl.create_default_context() if params.ssl is True else params.ssl,
        given_password=password if password and password not in _passwords_from_file else "",
        sslmode=_sslmode(params),
        is_direct_tls=negotiation == "direct" or getattr(params, "direct_tls", False),
    )
    settings = {"client_encoding": "UTF8", **(params.server_settings or {})}
    return Server(host, port, _if_stated(params.user), _if_stated(params.database), settings, security)


def _sslmode(params: Any) -> str:
    if not params.ssl:
        return "disable"
    name = getattr(params.sslmode, "name", "")
    return name if name in ("allow", "prefer") else "require"  # the context says what to verify


def _if_stated(name: str) -> str:
    """Return a user's or a database's name, unless it is only asyncpg's default, this machine's user."""
    if name in _stated.get():
        return name
    variables = [os.environ[each] for each in {"PGUSER", "PGDATABASE"} & set(os.environ)]
    return name if name in variables or name != getpass.getuser() else ""


def _to_exception(failure: Failure, address: Any) -> Exception:
    import asyncpg

    if failure.kind == REJECTED:
        fields = wire.report_fields(answers.report(wire.ERROR, json.loads(failure.message)).content)
        error: Exception = asyncpg.PostgresError.new(fields)
        return error
    system_error = transport_errors.to_exception(failure)
    if failure.kind == "refused" and isinstance(address, tuple):  # in asyncio's words
        return ConnectionRefusedError(system_error.errno, f"Connect call failed {address}")
    return system_error


async def _cancel(original: Any, **arguments: Any) -> None:
    backend = _backends.get(arguments["backend_secret"]) if arguments["backend_pid"] == 1 else None
    if backend:
        backend.link.cancel()
    else:
        await original(**arguments)


async def _look_up_each_type(original: Any, connection: Any, oids: Any, timeout: Any) -> Any:
    """Ask about one type at a time, since which ones a connection still lacks is chance."""
    if not isinstance(connection._transport, _Transport):
        return await original(connection, oids, timeout)
    rows = []
    for oid in sorted(oids):
        found, statement = await original(connection, {oid}, timeout)
        rows += found
    return rows, statement


class _Transport(asyncio.Transport):
    """Hands what asyncpg writes to a backend, and its replies to asyncpg."""

    def __init__(self, backend: Backend, protocol: Any, loop: Any) -> None:
        super().__init__()
        self._backend = backend
        self._protocol = protocol
        self._loop = loop
        self._task: asyncio.Task[None] | None = None
        self._has_begun = False
        self._is_closing = False
        protocol.connection_made(self)

    def write(self, data: Any) -> None:
        if self._has_begun:  # the first message says nothing that the parameters did not
            self._backend.receive(bytes(data))
        self._has_begun = True
        if self._task is None:
            # Not `create_task`, which would give it a name of its own. Its calls are the writer's.
            self._task = asyncio.Task(self._answer(), loop=self._loop)

    def is_closing(self) -> bool:
        return self._is_closing

    def close(self) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        if self._loop.is_closed():
            self._backend.close()
            return
        self._loop.call_soon(self._protocol.connection_lost, None)
        if self._task:  # the loop must stop watching the socket before that is closed
            self._task.add_done_callback(lambda _: self._backend.close())
            self._task.cancel()
        else:
            self._backend.close()

    abort = close

    def pause_reading(self) -> None:
        """Do nothing, since the whole answer is in memory already."""

    resume_reading = pause_reading

    async def _answer(self) -> None:
        backend = self._backend
        try:
            await backend.pump.run_async(backend.work())
        except BaseException:
            self._task = None
            self.close()  # or the program would wait for ever
            raise
        self._task = None
        replies = bytes(backend.replies)
        backend.replies.clear()
        if replies:
            self._protocol.data_received(replies)
        if backend.is_closed:
            self.close()
