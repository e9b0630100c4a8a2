"""Connects libpq, which psycopg and psycopg2 are built on, to a backend. It needs a real socket for that."""

import _socket  # not `socket`, whose calls are watched as the program's
import itertools
import json
import os
import selectors
from _thread import RLock, allocate_lock, start_new_thread
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

from evalkit.capture import session, socket_pairs, transport_errors
from evalkit.capture.clients.postgres import conninfo
from evalkit.capture.clients.postgres.backend import Backend
from evalkit.capture.clients.postgres.calls import REJECTED
from evalkit.capture.clients.postgres.pump import Work
from evalkit.capture.clients.postgres.server import Server
from evalkit.capture.determinism.time.clock import real_now
from evalkit.cassette.calls import Failure

_READ_BYTES = 2**18
_MAX_FOLDER_BYTES = 88  # with the socket's name, a path may have 103

_folder_numbers = itertools.count(1)

open_relays: "WeakSet[Relay]" = WeakSet()


class Relay:
    """A backend, and its end of the socket that libpq has the other end of."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.backend = Backend(server)
        self._socket: Any = None
        self._greeted = allocate_lock()  # held until then
        self._greeted.acquire()
        self._in_use = RLock()  # or the driver would close it under the thread that serves it

    @contextmanager
    def listening(self, options: conninfo.Options) -> Iterator[dict[str, str]]:
        """Greet the connection that is made in this block. Yield the options that lead it here."""
        folder = _new_folder_name()
        path = f"{folder}/.s.PGSQL.{self.server.port}"
        os.mkdir(folder, 0o700)
        listener = _socket.socket(_socket.AF_UNIX)
        try:
            listener.setblocking(True)
            listener.bind(path)
            listener.listen(1)
            start_new_thread(self._greet, (listener,))
            yield conninfo.for_local_socket(options, folder, self.server.port)
        except BaseException:
            self.close()
            with suppress(OSError):
                listener.shutdown(_socket.SHUT_RDWR)  # libpq may never have come
            raise
        finally:
            listener.close()
            with suppress(OSError):
                os.unlink(path)
            os.rmdir(folder)

    def work(self) -> Work[None]:
        """Take what libpq has sent, answer it, and send as much of the replies as its socket holds."""
        backend = self.backend
        with self._greeted, suppress(OSError):
            while data := self._socket.recv(_READ_BYTES):
                backend.receive(data)
        yield from self.answer()
        with suppress(OSError):
            while backend.replies:
                del backend.replies[: self._socket.send(backend.replies)]
            if backend.is_closed:
                self._socket.close()

    def connected(self, descriptor: int) -> None:
        """Hear which socket is libpq's end."""
        with self._greeted:  # a fork must not find it held
            socket_pairs.add(descriptor, self._socket.fileno())
        open_relays.add(self)

    def serve_until(self, descriptor: int) -> None:
        """Work for a driver whose waits are not patched, until it hangs up or `descriptor` can be read."""
        with (
            suppress(OSError, ValueError),
            selectors.PollSelector() as selector,
        ):  # it may be closed meanwhile
            selector.register(descriptor, selectors.EVENT_READ)
            selector.register(self._socket, selectors.EVENT_READ)
            while not self.backend.is_closed:
                if any(key.fd == descriptor for key, _ in selector.select()):
                    return
                if not (self.backend.replies or self._socket.recv(1, _socket.MSG_PEEK)):
                    break
                with self._in_use:
                    self.backend.pump.run(self.work())
                to_write = selectors.EVENT_WRITE if self.backend.replies else 0
                selector.modify(self._socket, selectors.EVENT_READ | to_write)
        self.close()

    def is_greeted(self) -> bool:
        """Say whether libpq has sent its first message, and has been answered."""
        return not self._greeted.locked()

    def answer(self) -> Work[None]:
        """Answer what libpq waits for."""
        return self.backend.work()

    def close(self) -> None:
        """End the connection."""
        open_relays.discard(self)
        with self._in_use:
            self.backend.close()
            if self._socket:
                self._socket.close()

    def _greet(self, listener: Any) -> None:
        """Run in a thread that nothing else sees, since libpq's first wait is not ours to change."""
        with suppress(OSError):
            self._socket = _socket.socket(fileno=listener._accept()[0])
            self._socket.setblocking(True)
            size = int.from_bytes(self._socket.recv(4, _socket.MSG_WAITALL))
            self._socket.recv(
                max(size - 4, 0), _socket.MSG_WAITALL
            )  # it says nothing that the options did not
            self._socket.sendall(self.backend.replies)
            self.backend.replies.clear()
            self._socket.setblocking(False)
        self._greeted.release()


def _new_folder_name() -> str:
    """Prefer the sandbox, which is removed however the process ends. `tempfile` would draw a random name."""
    name = f"evalkit-{os.getpid()}-{next(_folder_numbers)}"
    folder = os.path.join(session.current().sandbox, name)
    if len(os.fsencode(folder)) <= _MAX_FOLDER_BYTES and "," not in folder:  # a comma parts libpq's hosts
        return folder
    return f"/tmp/{name}-{real_now():.6f}"


def describe_failure(server: Server, failure: Failure) -> str:
    """Say why a connection failed, in libpq's words."""
    if failure.kind == "dns":
        return f'could not translate host name "{server.host}" to address: {_reason(failure)}'
    place = (
        f'on socket "{server.socket_path}"'
        if server.socket_path
        else f'at "{server.host}", port {server.port}'
    )
    return f"connection to server {place} failed: {_reason(failure)}"


def _reason(failure: Failure) -> str:
    if failure.kind == REJECTED:
        fields = json.loads(failure.message)
        return f"{fields['severity']}:  {fields['message']}"
    if failure.kind == "timeout":
        return "timeout expired"
    reason = transport_errors.to_exception(failure).strerror or failure.message
    if failure.kind == "refused":
        return f"{reason}\n\tIs the server running on that host and accepting TCP/IP connections?"
    return reason
