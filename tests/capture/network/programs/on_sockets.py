"""Hand-written clients that do what the conformance tests' do not."""

import asyncio
import contextlib
import os
import select
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

PLAIN, SECURE, FLAKY, GREETER = (("localhost", int(port)) for port in os.environ["PORTS"].split())
WORD = "old"


def trust():
    return ssl.create_default_context(cafile=os.environ["CA_FILE"])


def request(name, more=""):
    return f"GET /?name={name} HTTP/1.1\r\nHost: localhost\r\n{more}\r\n".encode()


def read_answer(sock):
    data = b""
    while not data.endswith(b"}"):
        data += sock.recv(4096)
    return data.rpartition(b"\r\n")[2].decode()


def ask(address, name):
    with socket.create_connection(address) as sock:
        sock.sendall(request(name))
        return read_answer(sock)


def keep_alive():
    with trust().wrap_socket(socket.create_connection(SECURE), server_hostname="localhost") as sock:
        answers = []
        for name in ("first", WORD, "last"):
            sock.sendall(request(name, f"Authorization: Bearer {os.environ['MY_API_KEY']}\r\n"))
            answers.append(read_answer(sock))
        return answers


def until_closed():
    with socket.create_connection(PLAIN) as sock:
        sock.sendall(
            b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close\r\nContent-Length: 2\r\n\r\n"
        )
        go_on = sock.recv(4096).decode()
        sock.sendall(b"hi")
        return [go_on, sock.makefile().read().rpartition("\n")[2]]


def with_select():
    with socket.create_connection(PLAIN) as sock:
        sock.sendall(request("slow&wait=0.4"))
        early = select.select([sock], [], [], 0.05)[0]
        late = select.select([sock], [], [], 30)[0]
        return [bool(early), bool(late), read_answer(sock)]


def in_threads():
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda name: ask(PLAIN, name), ["a&wait=0.1", "b", "c&wait=0.05"]))


def through_a_proxy():
    with socket.create_connection(PLAIN) as sock:
        sock.sendall(b"GET http://engine.test/?name=far HTTP/1.1\r\nHost: engine.test\r\n\r\n")
        return [read_answer(sock), ask(PLAIN, "near")]


def refused_later():
    answers = [ask(FLAKY, "last")]
    time.sleep(0.3)
    try:
        ask(FLAKY, "too-late")
    except ConnectionRefusedError:
        answers.append("refused")
    return answers


def websocket():
    from tornado.websocket import websocket_connect

    async def main():
        with contextlib.suppress(Exception):
            await websocket_connect(f"ws://localhost:{PLAIN[1]}/")

    asyncio.run(main())


def server_speaks_first():
    with contextlib.suppress(OSError), socket.create_connection(GREETER) as sock:
        greeting = sock.recv(100)
        sock.sendall(b"HELO\r\n")
        return (greeting + sock.recv(100)).decode()


def on_trio():
    import httpcore
    import trio

    async def main():
        async with httpcore.AsyncConnectionPool(ssl_context=trust()) as pool:
            return (await pool.request("GET", f"https://localhost:{SECURE[1]}/?name=trio")).content.decode()

    return trio.run(main)


def handshake_times_out():
    async def main():
        await asyncio.wait_for(asyncio.open_connection(*GREETER, ssl=trust()), 0.3)

    def block():
        trust().wrap_socket(socket.create_connection(GREETER, timeout=0.3), server_hostname="localhost")

    errors = []
    for attempt in (block, lambda: asyncio.run(main())):
        try:
            attempt()
        except OSError as error:
            errors.append(type(error).__name__)
    return errors
