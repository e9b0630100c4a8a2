"""Deterministic engines on loopback, which log what they receive.

Each function here makes an engine in its first state: a latency, and a handler for each path.
An engine of databases.py is instead a function that makes its server, given a way to log arrivals.
"""

import hashlib
import hmac
import importlib
import itertools
import math
import socket
import sys
import zlib
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from support.server import Response, Server

REPOSITORY = Path(__file__).parents[2]

# In seconds. They are far apart, so that a busy machine does not decide a race.
FAST, MEDIUM, SLOW, STUCK = 0.2, 0.6, 1.0, 4.0

SHOP_KEY = "made-up-shop-key-51c9e07a44d2"
RERANKER_KEY = "made-up-reranker-key-8be2160f93ac"
TOKEN = "made-up-login-token-d41f77c0b5e6"
DOCUMENTS = 13


class Engine(NamedTuple):
    latency: float
    routes: dict


class Arrival:
    """A request that an engine received. `began` and `ended` count events, and are no times."""

    def __init__(self, engine, request, began):
        self.engine = engine
        self.request = request
        self.began = began
        self.ended = math.inf


@contextmanager
def serving(makers):
    """Start a new engine for each name. Yield their servers by name, and the list of their arrivals."""
    arrivals = []
    next_event = itertools.count().__next__

    @contextmanager
    def arrive(name, request):
        arrival = Arrival(name, request, next_event())
        arrivals.append(arrival)
        yield
        arrival.ended = next_event()

    def server_of(name, engine):
        def handle(request):
            with arrive(name, request):
                request.wait(engine.latency)
            try:
                return engine.routes[request.path](request)
            except (LookupError, TypeError, ValueError, AttributeError):
                return Response({"error": "bad request"}, 400)

        return Server({"*": handle}) if isinstance(engine, Engine) else engine(partial(arrive, name))

    with ExitStack() as stack:
        servers = {name: server_of(name, make()) for name, make in makers.items()}
        for server in servers.values():
            stack.enter_context(server)
        yield servers, arrivals


def _hits(request, step):
    first = zlib.crc32(request.query["q"].encode())
    start = int(request.query.get("start", 0))
    numbers = [(first + step * rank) % DOCUMENTS for rank in range(start, start + int(request.query["n"]))]
    hits = [
        {"id": f"d{n:02}", "title": f"Page {n} about {request.query['q']}", "score": (n * 5 % DOCUMENTS) / 10}
        for n in numbers
    ]
    return {"results": hits}


def _page(request):
    return {"text": f"This is {request.query['id']}, a page with more words than anyone keeps."}


def search(latency, step=1):
    """Engines with another `step` rank the same documents otherwise."""
    return Engine(latency, {"/search": lambda request: _hits(request, step), "/page": _page})


def flaky():
    """Fails once, hangs once, and then answers."""
    attempts = itertools.count()

    def answer(request):
        attempt = next(attempts)
        if attempt == 0:
            return Response({"error": "busy"}, 503)
        if attempt == 1:
            request.wait(STUCK)
        return _hits(request, 1)

    return Engine(FAST, {"/search": answer})


def store():
    notes = {"old": "tea from an earlier run"}

    def reset(request):
        notes.clear()
        return {}

    def index(request):
        notes.update(request.json())
        return {}

    def find(request):
        return sorted(key for key, text in notes.items() if request.query["q"] in text)

    return Engine(FAST, {"/reset": reset, "/index": index, "/find": find, "/count": lambda _: len(notes)})


def model():
    """Gives the next of its words each time that it is sampled."""
    words = itertools.cycle(["travel", "easy", "Oslo", "Bergen", "Oslo", "Bergen", "Bergen"])
    return Engine(FAST, {"/complete": lambda request: {"text": next(words)}})


def shop():
    """Turns away a client that does not name itself, or lacks the key, the token or the signature."""

    def guarded(header, expected, answer):
        def handle(request):
            is_named = not request.headers.get("User-Agent", "python").startswith("python")
            if is_named and request.headers[header] == expected(request):
                return answer(request)
            return Response({"error": "refused"}, 403)

        return handle

    def signature(request):
        return hmac.new(SHOP_KEY.encode(), request.body, hashlib.sha256).hexdigest()

    routes = {
        "/login": guarded("X-Api-Key", lambda _: SHOP_KEY, lambda _: {"access_token": TOKEN}),
        "/search": guarded("Authorization", lambda _: f"Bearer {TOKEN}", lambda request: _hits(request, 2)),
        "/order": guarded("X-Signature", signature, lambda _: {"accepted": True}),
    }
    return Engine(FAST, routes)


def reranker():
    return Engine(FAST, {"/rerank": lambda request: request.json()[::-1]})


def example_module(name):
    """Import a module of the repository's examples, under another name than the edited copy has."""
    sys.path.insert(0, str(REPOSITORY))
    try:
        return importlib.import_module(f"examples.{name}")
    finally:
        sys.path.remove(str(REPOSITORY))


def metasearch(latency, position, path):
    """The metasearch example's server at this position."""
    module = example_module("metasearch.servers")
    module.PORTS = [0, 0, 0]
    servers = module.servers()
    for server in servers:
        server.server_close()
    server = servers[position]
    return Engine(latency, {path: lambda request: _hand_over(request, server.RequestHandlerClass, server)})


def stand_in():
    """The agent example's model."""
    handler = example_module("rag_agent.stand_in").Handler
    return Engine(FAST * 2, {"/v1/chat/completions": lambda request: _hand_over(request, handler, None)})


def _hand_over(request, handler, server):
    """Have a handler class of http.server answer, and close the connection."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        ours.sendall(f"{request.method} {request.target} HTTP/1.1\r\n{headers}\r\n".encode() + request.body)
        ours.shutdown(socket.SHUT_WR)
        handler(theirs, ("", 0), server)
        theirs.shutdown(socket.SHUT_WR)
        with ours.makefile("rb") as answer:
            request.write(answer.read())
