"""The clients that have no adapter, and are met at their sockets."""

import asyncio
import re
import socket
from contextlib import closing
from urllib.parse import urlsplit

import h11
import httpcore
import tornado.simple_httpclient
from clients import AsyncClient, Client
from observe import PATIENT, trust

READ_BYTES = 2**16


def text(headers):
    return [(name.decode(), value.decode("latin-1")) for name, value in headers]


class Tornado(AsyncClient):
    async def send(self, call, seen):
        headers, body = call.encoded()
        enough = asyncio.Event()

        async def produce(write):
            async for piece in body:
                await write(piece)

        def on_piece(data):
            for event in re.findall(rb"(?s).+?\n\n", data):  # Tornado joins those that came together
                if not enough.is_set() and seen.piece(event) == call.pieces:
                    enough.set()

        options = {"body": body} if isinstance(body, bytes | None) else {"body_producer": produce}
        if call.pieces:
            options["streaming_callback"] = on_piece
        client = tornado.simple_httpclient.SimpleAsyncHTTPClient(force_instance=True)
        fetching = client.fetch(
            call.url,
            method=call.method,
            headers=headers,
            request_timeout=call.timeout,
            ssl_options=trust(),
            raise_error=False,
            **options,
        )
        await asyncio.wait([fetching, asyncio.create_task(enough.wait())], return_when="FIRST_COMPLETED")
        if not enough.is_set():
            response = fetching.result()
            headers = [pair for pair in response.headers.get_all() if pair[0] != "Content-Length"]
            seen.head(response.code, response.reason, headers, url=response.effective_url)
            seen.body(response.body)


def httpcore_request(call):
    headers, body = call.encoded()
    timeouts = {"connect": PATIENT, "read": call.timeout}
    return {"headers": headers, "content": body, "extensions": {"timeout": timeouts}}


def httpcore_head(response, seen):
    seen.head(response.status, response.extensions["reason_phrase"].decode(), text(response.headers))


class Httpcore(Client):
    def __init__(self):
        self.pool = httpcore.ConnectionPool(ssl_context=trust())

    def send(self, call, seen):
        with self.pool.stream(call.method, call.url, **httpcore_request(call)) as response:
            httpcore_head(response, seen)
            seen.read(call, response.read, response.iter_stream)


class AsyncHttpcore(AsyncClient):
    def __init__(self):
        self.pool = httpcore.AsyncConnectionPool(ssl_context=trust())

    async def close(self):
        await self.pool.aclose()

    async def send(self, call, seen):
        async with self.pool.stream(call.method, call.url, **httpcore_request(call)) as response:
            httpcore_head(response, seen)
            await seen.aread(call, response.aread, response.aiter_stream)


class Exchange:
    """One request and its response, for a client that moves the bytes itself."""

    def __init__(self, call, seen):
        self.call = call
        self.seen = seen
        self.url = urlsplit(call.url)
        self.parser = h11.Connection(h11.CLIENT)
        self.received = b""

    def request(self, pieces=None):
        """Return the request's bytes, in several parts. `pieces` are those of a streamed body."""
        headers, body = self.call.encoded()
        framing = {"Transfer-Encoding": "chunked"} if pieces else {"Content-Length": str(len(body or b""))}
        target = self.url._replace(scheme="", netloc="").geturl() or "/"
        headers = {"Host": self.url.netloc, **framing, **headers}
        head = h11.Request(method=self.call.method, target=target, headers=list(headers.items()))
        events = [head, *map(h11.Data, pieces or [body or b""]), h11.EndOfMessage()]
        return [self.parser.send(event) for event in events]

    def wants_more(self, data):
        """Take bytes from the server."""
        self.parser.receive_data(data)
        while (event := self.parser.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Response):
                self.seen.head(event.status_code, event.reason.decode(), text(event.headers))
            elif isinstance(event, h11.EndOfMessage):
                self.seen.body(self.received)
                return False
            elif not self.call.pieces:
                self.received += event.data
            elif self.seen.piece(bytes(event.data)) == self.call.pieces:
                return False
        return True


class Socket(Client):
    def send(self, call, seen):
        exchange = Exchange(call, seen)
        url = exchange.url
        sock = socket.socket()
        if url.scheme == "https":  # before it connects, unlike the other clients
            sock = trust().wrap_socket(sock, server_hostname=url.hostname)
        with sock:
            sock.settimeout(PATIENT)
            sock.connect((socket.gethostbyname(url.hostname), url.port))
            sock.settimeout(call.timeout)
            for part in exchange.request(None if isinstance(call.body, bytes | None) else list(call.body)):
                sock.sendall(part)
            while exchange.wants_more(sock.recv(READ_BYTES)):
                pass


class Asyncio(AsyncClient):
    async def send(self, call, seen):
        exchange = Exchange(call, seen)
        url = exchange.url
        context = trust() if url.scheme == "https" else None
        reader, writer = await asyncio.open_connection(url.hostname, url.port, ssl=context)
        with closing(writer):
            pieces = None if isinstance(call.body, bytes | None) else [piece async for piece in call.body]
            writer.writelines(exchange.request(pieces))
            while exchange.wants_more(await asyncio.wait_for(reader.read(READ_BYTES), call.timeout)):
                pass


def make():
    """Return a new client of each kind, by its name in the matrix."""
    return {
        "tornado": Tornado(),
        "httpcore": Httpcore(),
        "httpcore-async": AsyncHttpcore(),
        "socket": Socket(),
        "asyncio": Asyncio(),
    }
