"""Real PostgreSQL and Redis as engines, for the hybrid search.

Its runs only read PostgreSQL, so they share one server. Each has its own relay to it, and an empty Redis.
"""

import asyncio
import os
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from time import sleep
from types import SimpleNamespace
from unittest import mock

from mutants.engines import SLOW, example_module

PORT_VARIABLE = "MUTANTS_POSTGRES_PORT"
USER, PASSWORD = "search", "made-up-password-6c1f0b7e93d2"

_SSL_REQUEST_SIZE = 8


def missing_programs():
    return example_module("databases.programs").missing()


@contextmanager
def shared_postgres():
    """Run PostgreSQL with the example's corpus, and put its port where the relays look."""
    with example_module("databases.postgres").Postgres(_free_port(), USER, PASSWORD) as server:
        corpus = example_module("metasearch.servers").CORPUS
        asyncio.run(example_module("hybrid_search.load").load(server.url, corpus))
        with mock.patch.dict(os.environ, {PORT_VARIABLE: str(server.port)}):
            yield


def cache():
    """What a cache is asked does not count, so nothing is logged."""
    return lambda _arrive: example_module("databases.redis_server").RedisServer(port=_free_port())


def postgres():
    return Relay


@contextmanager
def counted_sleeps():
    """Yield a list that gets the length of each sleep, which then takes no time."""
    lengths, async_sleep = [], asyncio.sleep

    async def count(seconds):
        lengths.append(seconds)
        await async_sleep(0)

    with mock.patch("time.sleep", lengths.append), mock.patch("asyncio.sleep", count):
        yield lengths


def seconds_of(arrivals):
    """Return the relay's delays that followed one another. A clock would add the servers' work under load."""
    rounds, last_ended = 0, -1
    for arrival in sorted(arrivals, key=lambda arrival: arrival.ended):
        if arrival.began > last_ended:
            rounds, last_ended = rounds + 1, arrival.ended
    return rounds * SLOW


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to PostgreSQL. It logs and delays each statement about the documents."""

    daemon_threads = True

    def __init__(self, arrive):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.arrive = arrive
        self.port = self.server_address[1]
        self.upstream_port = int(os.environ[PORT_VARIABLE])
        self.url = f"postgresql://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self._statements = {}  # by their names
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream,
        ):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_answers, args=[upstream], daemon=True).start()
            # The messages that open a connection have no letter for their kind.
            while len(message := self._read_message()) == _SSL_REQUEST_SIZE:
                upstream.sendall(message)
            upstream.sendall(message)
            while kind := self.rfile.read(1):
                message = self._read_message()
                self._see(kind, message[4:])
                upstream.sendall(kind + message)
            upstream.shutdown(socket.SHUT_RDWR)

    def _read_message(self):
        size = self.rfile.read(4)
        return size + self.rfile.read(max(int.from_bytes(size) - 4, 0))

    def _see(self, kind, content):
        if kind == b"P":  # prepares a statement
            name, sql, _ = content.split(b"\0", 2)
            self._statements[name] = sql
        elif kind == b"B":  # gives one its parameters
            _, name, parameters = content.split(b"\0", 2)
            if b"documents" in (sql := self._statements.get(name, b"")):
                request = SimpleNamespace(method="GET", target="/", headers={}, body=sql + parameters)
                with self.server.arrive(request):
                    sleep(SLOW)  # long enough that statements which are sent together overlap

    def _pass_answers(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(2**16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
