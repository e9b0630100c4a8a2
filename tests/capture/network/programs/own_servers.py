"""Scenarios that start the project's server on one fixed port, wait until it is up, and ask it."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request

import own_api

PORT = int(os.environ["OWN_PORT"])
URL = f"http://localhost:{PORT}"


def start_child():
    return subprocess.Popen([sys.executable, "-S", "own_api.py", str(PORT)])


def ask(name):
    return urllib.request.urlopen(f"{URL}/{name}").read().decode()


def wait_until(attempt):
    while True:
        try:
            return attempt()
        except OSError as error:
            assert isinstance(getattr(error, "reason", error), ConnectionRefusedError), error
            time.sleep(0.02)


def child_polled_by_http():
    child = start_child()
    wait_until(lambda: ask("health"))
    with contextlib.ExitStack() as stack:
        stack.callback(child.kill)
        return ask("a")


def child_polled_by_socket():
    start_child()  # and left running
    wait_until(lambda: socket.create_connection(("127.0.0.1", PORT)).close())
    return ask("b")


def thread_polled_by_http():
    threading.Thread(target=own_api.serve, args=[PORT], daemon=True).start()
    return wait_until(lambda: ask("c"))


def uvicorn_on_uvloop():
    import uvicorn

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": f"{own_api.RANKING} d".encode()})

    options = {"port": PORT, "loop": "uvloop", "lifespan": "off", "log_level": "error"}
    threading.Thread(target=uvicorn.run, args=[app], kwargs=options, daemon=True).start()
    return wait_until(lambda: ask("d"))


def task_polled_by_asyncio():
    async def answer(reader, writer):
        writer.write(f"{own_api.RANKING} e".encode())
        writer.close()

    async def serve():
        await asyncio.sleep(0.05)
        await (await asyncio.start_server(answer, "127.0.0.1", PORT)).serve_forever()

    async def main():
        serving = asyncio.create_task(serve())
        while not serving.done():
            with contextlib.suppress(ConnectionRefusedError):
                reader, _writer = await asyncio.open_connection("127.0.0.1", PORT)
                return (await reader.read()).decode()
            await asyncio.sleep(0.02)
        return serving.result()

    return asyncio.run(main())
