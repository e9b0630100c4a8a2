"""Serves one request to an ASGI application, between the start-up and the shutdown of its lifespan.

Do not rename the coroutines that run as tasks: cassettes hold their names.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias
from urllib.parse import unquote

from evalkit.capture import session
from evalkit.cassette.calls import Request, Response, header
from evalkit.runner.worker.target import TargetFailed
from evalkit.runner.worker.web.loop import PausingLoop

Message: TypeAlias = dict[str, Any]
Application: TypeAlias = Callable[..., Awaitable[None]]

_MAX_WARM_UP_SECONDS = 20  # a call may never end, as a subscription does not
_LOOK_SECONDS = 0.02
_QUIET_LOOKS = 4  # in a row, since a task may be between two calls


class AsgiServer:
    """Starts the application up as it is made, so that the start-up is a part of the target's import."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._loop = PausingLoop()
        self._lifespan = _Lifespan(application)
        try:
            self._loop.run(self._lifespan.start_up())
        except BaseException:
            self._loop.close()
            raise

    def respond(self, request: Request) -> Response:
        """Return the application's whole reply, once its background tasks for this request are done."""
        return self._loop.run(self._respond(request))

    def shut_down(self) -> None:
        """Run the rest of the lifespan."""
        self._loop.run(self._lifespan.announce("shutdown"))
        self._loop.close()

    async def _respond(self, request: Request) -> Response:
        exchange = _Exchange(request.body)
        await self._application(_scope(request, self._lifespan.state), exchange.receive, exchange.send)
        if exchange.head is None or not exchange.is_over.is_set():
            raise TargetFailed(f"{request}: the application returned before its response was complete")
        return exchange.head._replace(body=b"".join(exchange.pieces))


class _Lifespan:
    """The application's one long call, which hears of start-up and shutdown."""

    def __init__(self, application: Application) -> None:
        self.state: dict[str, Any] = {}
        self._application = application
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        self._replies: asyncio.Queue[Message | None] = asyncio.Queue()  # None once the call has ended
        self._error: BaseException | None = None
        self._task: asyncio.Task[None] | None = None

    async def start_up(self) -> None:
        """Begin the call, and wait until the application is ready."""
        self._task = asyncio.create_task(self._lifespan())
        await self.announce("startup")
        await _let_calls_end()

    async def announce(self, event: str) -> None:
        """Send an event, and wait for the reply. An application that ends without one has no lifespan."""
        if self._task is None or self._task.done():
            return
        self._events.put_nowait({"type": f"lifespan.{event}"})
        reply = await self._replies.get()
        if reply and reply["type"].endswith(".failed"):
            raise self._error or TargetFailed(f"the application's {event} failed: {reply.get('message', '')}")

    async def _lifespan(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self.state}
        try:
            await self._application(scope, self._events.get, self._send)
        except Exception as error:
            self._error = error
        finally:
            self._replies.put_nowait(None)

    async def _send(self, message: Message) -> None:
        if not message["type"].startswith("lifespan."):
            raise RuntimeError(f"{message['type']} is no reply to a lifespan's event")
        self._replies.put_nowait(message)


class _Exchange:
    """One request's messages. The client stays until the response is complete."""

    def __init__(self, body: bytes) -> None:
        self.head: Response | None = None
        self.pieces: list[bytes] = []
        self.is_over = asyncio.Event()
        self._unread: bytes | None = body

    async def receive(self) -> Message:
        """Give the request's body, and later the news that the client has gone."""
        if self._unread is None:
            await self.is_over.wait()
            return {"type": "http.disconnect"}
        body, self._unread = self._unread, None
        return {"type": "http.request", "body": body, "more_body": False}

    async def send(self, message: Message) -> None:
        """Take a part of the response."""
        if message["type"] == "http.response.start":
            pairs = message.get("headers", ())
            headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs)
            self.head = Response(int(message["status"]), headers=headers)
        elif message["type"] == "http.response.body":
            self.pieces.append(bytes(message.get("body", b"")))
            if not message.get("more_body"):
                self.is_over.set()


async def _let_calls_end() -> None:
    """Wait for the calls of tasks that the start-up left running, or the import's end would cut them off."""
    quiet_looks = 0
    for _ in range(round(_MAX_WARM_UP_SECONDS / _LOOK_SECONDS)):
        has_other_tasks = len(asyncio.all_tasks()) > 2  # besides this one and the lifespan
        if not (has_other_tasks and session.active) or quiet_looks == _QUIET_LOOKS:
            return
        await asyncio.sleep(_LOOK_SECONDS)
        quiet_looks = 0 if session.active.has_call_under_way() else quiet_looks + 1


def _scope(request: Request, state: dict[str, Any]) -> Message:
    path, _, query = request.url.partition("?")
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": "http",
        "root_path": "",
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode(),
        "headers": [(name.encode(), value.encode()) for name, value in request.headers],
        "client": ("127.0.0.1", 50000),
        "server": (header(request.headers, "host"), 80),
        "state": dict(state),
    }
