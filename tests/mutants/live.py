"""Runs one case of a program live, in a fork of this server, which never imports evalkit.

    python -m mutants.live SOCKET

A client sends a line of JSON, and gets one back. Each fork has engines, a HOME and a project of its own.
"""

import asyncio
import importlib
import json
import os
import shutil
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from mutants.catalog import PROGRAMS
from mutants.databases import PORT_VARIABLE, counted_sleeps, seconds_of
from mutants.engines import example_module, serving

TIME_LIMIT = 60  # seconds
# Imported before the fork, so that no run pays for them.
LIBRARIES = ("requests", "urllib.request", "httpx", "aiohttp", "openai.resources.chat")
DATABASE_LIBRARIES = ("fastapi", "asyncpg", "redis.asyncio")
LATE_IMPORTS = ("httpcore", "anyio._backends._asyncio", "concurrent.futures.thread", "encodings.idna")


class Stopwatch:
    """Measures the time since it was made, and how much of it this thread and new ones were not waiting."""

    def __init__(self):
        self._earlier_threads = set(threading.enumerate())
        self._busy = {}  # by the thread's id
        self._busy_before = self._read(threading.get_native_id())
        self._started = time.monotonic()
        run = threading.Thread.run

        def run_and_read(thread):
            try:
                run(thread)
            finally:
                self._read(thread.native_id)  # the kernel forgets a thread that has ended

        threading.Thread.run = run_and_read

    def stop(self):
        seconds = time.monotonic() - self._started
        self._read(threading.get_native_id())
        for thread in set(threading.enumerate()) - self._earlier_threads:
            self._read(thread.native_id)
        return {"seconds": seconds, "busy": sum(self._busy.copy().values()) - self._busy_before}

    def _read(self, thread_id):
        """Note and return how long a thread has computed or queued for a core. Only Linux tells."""
        with suppress(OSError):
            computing, queueing, _ = Path(f"/proc/self/task/{thread_id}/schedstat").read_text().split()
            self._busy[thread_id] = (int(computing) + int(queueing)) / 1e9
        return self._busy.get(thread_id, 0)


def allow_only(servers):
    """No edit touches an address. Should a new kind do so, its calls stop here."""
    ports = [getattr(server, name, None) for server in servers.values() for name in ("port", "upstream_port")]
    addresses = {("127.0.0.1", port) for port in ports if port}

    def audit(event, arguments):
        if event == "socket.connect" and arguments[1] not in addresses:
            raise PermissionError("not an engine")
        if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
            raise PermissionError("not an engine")

    sys.addaudithook(audit)


def load(name):
    module, _, function = name.partition(":")
    return getattr(importlib.import_module(module), function)


def run_function(program, case_input):
    target = load(program.target)
    stopwatch = Stopwatch()
    output = target(case_input)
    if asyncio.iscoroutine(output):
        output = asyncio.run(output)
    times = stopwatch.stop()
    if program.view:
        output = {"output": output, "view": load(program.view)(json.loads(json.dumps(output)))}
    return {"output": output, **times}


async def ask_application(program, case_input, arrivals):
    import httpx

    application = load(program.target)
    method, path = program.route.format(input=quote(case_input)).split()
    async with application.router.lifespan_context(application) as state:

        async def with_state(scope, receive, send):
            await application({**scope, "state": dict(state or {})}, receive, send)

        client = httpx.AsyncClient(transport=httpx.ASGITransport(with_state), base_url="http://application")
        with counted_sleeps() as sleeps:
            response = await client.request(method, path)
        seconds = sum(sleeps) + seconds_of(arrivals)
        return {"output": [response.status_code, response.json()], "seconds": seconds}


def run(program, case_input, arrivals):
    if program.route:
        return asyncio.run(ask_application(program, case_input, arrivals))
    return (run_function if program.target else run_command)(program, case_input)


def run_command(program, case_input):
    command = [sys.executable, program.edited[0]]
    options = {"encoding": "utf-8", "check": True, "timeout": TIME_LIMIT / 2}
    printed = subprocess.run(command, input=case_input, capture_output=True, **options).stdout
    try:
        return {"output": json.loads(printed)}
    except ValueError:
        return {"output": printed}


def described(arrival):
    request = arrival.request
    return {
        "engine": arrival.engine,
        "method": request.method,
        "target": request.target,
        "headers": {name.lower(): value for name, value in request.headers.items()},
        "body": request.body.decode("latin-1"),
        "began": arrival.began,
        "ended": arrival.ended,
    }


class Case(socketserver.StreamRequestHandler):
    def handle(self):
        signal.alarm(TIME_LIMIT)
        job = json.loads(self.rfile.readline())
        program = PROGRAMS[job["program"]]
        with serving(program.engines) as (servers, arrivals):
            allow_only(servers)
            os.environ.update(program.environment(servers), HOME=tempfile.mkdtemp())
            folder = shutil.copytree(job["folder"], os.path.join(tempfile.mkdtemp(), "project"))
            os.chdir(folder)
            sys.path.insert(0, folder)
            try:
                result = run(program, job["input"], arrivals)
            except (Exception, SystemExit) as error:
                result = {"error": type(error).__name__}
            assert "evalkit" not in sys.modules
            result["requests"] = [described(arrival) for arrival in list(arrivals)]
            self.wfile.write(json.dumps(result, default=repr).encode() + b"\n")


class Forking(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = request_queue_size = 128
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:
            sys.exit()


if __name__ == "__main__":
    for library in LIBRARIES + LATE_IMPORTS:
        importlib.import_module(library)
    if PORT_VARIABLE in os.environ:
        for library in DATABASE_LIBRARIES:
            importlib.import_module(library)
    example_module("metasearch.servers")
    server = Forking(sys.argv[1], Case)
    print("ready", flush=True)
    server.serve_forever()
