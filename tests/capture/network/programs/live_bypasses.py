"""Scenarios that reach the test's own servers. Only `child` goes around evalkit, and only the first time."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import aiohttp
import requests
import uvloop

URL = f"http://127.0.0.1:{os.environ['PORT']}/?wait=0.1"
# It stays connected for long enough to be seen by polling.
CHILD = """if True:
    import socket, sys
    sock = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    sock.sendall(b"GET /?wait=1 HTTP/1.0\\r\\n\\r\\n")
    sock.recv(1)"""


def connect_from_child(variable):
    subprocess.run([sys.executable, "-ISc", CHILD, os.environ[variable]], check=True)


def recorded():
    connect_from_child("PORT")


def child():
    cache = Path(os.environ["CACHE"])  # so no replay can give it away
    if not cache.exists():
        connect_from_child("PORT")
        cache.touch()


def in_function():
    recorded()


def allowed():
    connect_from_child("ALLOWED_PORT")


def python_clients():
    async def fetch():
        async with aiohttp.ClientSession() as session, session.get(URL) as response:
            await response.read()

    requests.get(URL)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(fetch())
