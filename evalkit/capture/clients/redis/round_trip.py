"""One command or pipeline of redis-py with its replies, whether it goes out or is played.

It does no input or output itself, so it serves the sync and the async client alike.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

from redis import exceptions
from redis.backoff import NoBackoff

from evalkit.capture import session, transport_errors
from evalkit.capture.clients.redis.connections import is_captured, may_be_cache, request_for, state_of, unpack
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inner_effects, within_call
from evalkit.capture.playback import Event, Playback, Steps
from evalkit.capture.silenced import EmptyPlayback
from evalkit.cassette.calls import Failure, Phase, Response
from evalkit.cassette.protocols import redis as protocol
from evalkit.cassette.protocols.redis_commands import keys_filled, keys_read, name_of
from evalkit.cassette.protocols.redis_values import ErrorReply
from evalkit.errors import EvalkitError

_GREETINGS = {"HELLO", "AUTH", "CLIENT", "SELECT", "PING"}
_SUBSCRIPTIONS = {"SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "MONITOR"}  # the server then speaks unasked


def unsupported(what: str) -> EvalkitError:
    """Return the error for a use of Redis that is not made of commands and their replies."""
    return EvalkitError(
        f"{what} cannot be recorded. Name the function that uses it in the `functions` setting, "
        "or add the server's address to `allow`"
    )


class RoundTrip:
    """Asks the session about what a connection is about to send, and hands out the replies one by one."""

    def __init__(self, connection: Any, packed: Any) -> None:
        self.packed = packed if isinstance(packed, bytes) else b"".join(packed)
        self.commands = unpack(self.packed)
        self.replies: deque[Any] = deque()  # those that have come and have not been handed out
        self._connection = connection
        self._state = state_of(connection)
        self._request = request_for(connection, self.commands)
        self._exchange = session.current().answer(self._request) if is_captured(connection) else None
        self._may_be_cache = may_be_cache(connection)
        is_greeting = _GREETINGS.issuperset(map(name_of, self.commands))
        if self._exchange is None and not is_greeting and (effects := inner_effects()):
            effects.hear(self._request)
        self._live_call = self._exchange if isinstance(self._exchange, LiveCall) else None
        self.is_played = isinstance(self._exchange, Playback)
        self.is_left_alone = self._exchange is None
        subscriptions = _SUBSCRIPTIONS.intersection(map(name_of, self.commands))
        if subscriptions and not self.is_left_alone:
            error = unsupported(f"Redis's {min(subscriptions)}")
            if self._live_call:
                self._live_call.fail(Failure("unstorable", message=str(error)))
            raise error

    def await_replies(self) -> None:
        """Have the connection's next reads come here, if they are recorded or may show a cache."""
        if self.is_left_alone and not any(map(keys_read, self.commands)):
            self._watch()
            return
        if self.commands:
            self._state.seems_open = not self.is_left_alone
            self._state.unread.append(self)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Get all the replies in this block. If that fails, the client gets none of them."""
        try:
            yield
        except BaseException:
            self._state.hang_up()
            raise

    def next_reply(self, disable_decoding: bool) -> Any:
        """Return a reply as the client's parser does, or raise it if it is an error."""
        reply = self.replies.popleft()
        if not self.replies:
            self._state.unread.popleft()
        with self.reading():
            reply = self._as_parsed(reply, disable_decoding)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        """Hear that the client will read no more."""
        if self._live_call:
            self._live_call.close()

    # Recording

    @contextmanager
    def going_out(self, phase: Phase) -> Iterator[None]:
        """Use the real connection in this block, and report a failure to the live call."""
        retry = self._connection.retry
        # The client retries the whole command. Pauses in here would draw random numbers that no replay draws.
        self._connection.retry = type(retry)(NoBackoff(), 0)
        self._state.is_going_out = True
        try:
            with within_call():
                yield
        except Exception as error:
            if self._live_call:
                self._live_call.fail(_to_failure(error, phase), self._timeout(phase))
            raise
        finally:
            self._state.is_going_out = False
            self._connection.retry = retry

    @contextmanager
    def keeping_error(self) -> Iterator[None]:
        """Keep an error that the server gives in this block, as the reply to its command."""
        try:
            yield
        except exceptions.ResponseError as error:
            self.keep(error)

    def keep(self, reply: Any) -> None:
        """Take the server's next reply, with its strings not decoded."""
        if self._live_call and not self.replies:
            self._live_call.head(Response())
        self.replies.append(_with_plain_errors(reply))

    def end(self) -> None:
        """Hear that every reply has come."""
        if self._live_call:
            self._live_call.piece(protocol.to_body(self.commands, list(self.replies)))
            self._live_call.end()
        self._watch()

    def keys_to_probe(self) -> list[bytes]:
        """Return the keys that were found, unless the settings say whether this engine is a cache."""
        if not self._may_be_cache:
            return []
        return [key for key, was_found in protocol.look_ups(self.commands, list(self.replies)) if was_found]

    def hear_time_to_live(self, milliseconds: int) -> None:
        """Take the answer to PTTL for a key that was found."""
        if milliseconds >= 0:
            session.current().cache_watch.see_expiring_key(self._state.url)

    # Replay

    def connect_steps(self) -> Steps:
        """Return the steps of a failure to connect, if that was recorded."""
        assert isinstance(self._exchange, Playback)
        return self._exchange.connect(self._timeout("connect"))

    def read_steps(self) -> Steps:
        """Return the steps of the answer. The client's time-out holds for each reply by itself."""
        assert isinstance(self._exchange, Playback)
        first = self._timeout("read")
        others = first and first * max(len(self.commands) - 1, 1)
        return self._exchange.read(chain([first], repeat(others)).__next__)

    def play(self, events: list[Event]) -> None:
        """Take the replies from a playback's events, or raise its failure."""
        for event in events:
            if isinstance(event, Failure):
                self._state.hang_up()
                raise self._to_exception(event)
            if isinstance(event, Response) and event.status:  # only where an engine is made to fail
                raise exceptions.ConnectionError(f"{event.status} {event.reason}")
        if events:
            body = b"".join(event for event in events if isinstance(event, bytes))
            replies = protocol.replies_of(self._request, body)
            if len(replies) != len(self.commands):  # the nearest call, for one that was not recorded
                raise exceptions.ConnectionError("evalkit: this call is not recorded")
            self.replies.extend(replies)
            self._watch()

    def _watch(self) -> None:
        """Report the keys of a possible cache. At replay that is one which `record` is trying as a cache."""
        current = session.current()
        if self._may_be_cache or (not current.live and isinstance(self._exchange, EmptyPlayback)):
            looked_up = protocol.look_ups(self.commands, list(self.replies))
            written = chain.from_iterable(map(keys_filled, self.commands))
            current.cache_watch.see(self._state.url, looked_up, written)

    def _to_exception(self, failure: Failure) -> Exception:
        if failure.raised:
            return _error_class(failure.raised)(failure.message)
        if failure.kind == "not recorded":
            return exceptions.ConnectionError(failure.message)
        error = transport_errors.to_exception(failure)
        if isinstance(error, TimeoutError):
            is_connecting = failure.phase == "connect"
            return exceptions.TimeoutError(
                "Timeout connecting to server" if is_connecting else self._read_timeout_message()
            )
        return exceptions.ConnectionError(self._connection._error_message(error))

    def _read_timeout_message(self) -> str:
        is_async = hasattr(self._connection, "_writer")
        return f"Timeout reading from {self._connection._host_error() if is_async else 'socket'}"

    def _timeout(self, phase: Phase) -> float | None:
        timeout: float | None = self._connection.socket_timeout
        return self._connection.socket_connect_timeout if phase == "connect" else timeout

    def _as_parsed(self, reply: Any, disable_decoding: bool) -> Any:
        if isinstance(reply, bytes):
            return reply if disable_decoding else self._connection.encoder.decode(reply)
        if isinstance(reply, ErrorReply):
            error = _error_class(reply.raised)(reply.message)
            if reply.code:
                error.status_code = reply.code  # type: ignore[attr-defined]
            return error
        if protocol.RESP_3 not in self._state.headers:  # version 2 has no maps and no fractions
            if isinstance(reply, dict):
                reply = list(chain.from_iterable(reply.items()))
            elif isinstance(reply, float):
                return self._as_parsed(repr(reply).encode(), disable_decoding)
        if isinstance(reply, dict):
            return dict(self._as_parsed([list(pair) for pair in reply.items()], disable_decoding))
        if isinstance(reply, list | set):
            return type(reply)(self._as_parsed(item, disable_decoding) for item in reply)
        return reply


def oldest_unread(connection: Any) -> RoundTrip | None:
    """Return the round trip whose reply the client is to read next, unless it reads the server's."""
    state = state_of(connection)
    return state.unread[0] if state.unread and not state.is_going_out else None


def _with_plain_errors(reply: Any) -> Any:
    """Return a reply with an `ErrorReply` for each exception, as the reply to EXEC may hold."""
    if isinstance(reply, Exception):
        return ErrorReply(str(reply), type(reply).__name__, getattr(reply, "status_code", None))
    if isinstance(reply, list):
        return [_with_plain_errors(item) for item in reply]
    return reply


def _to_failure(error: Exception, phase: Phase) -> Failure:
    kind = transport_errors.to_failure(error.__context__ or error, phase).kind
    if isinstance(error, exceptions.TimeoutError):
        kind = "timeout"
    elif kind == "timeout":  # an earlier one, which the program was handling
        kind = "network"
    return Failure(kind, phase, str(error), raised=type(error).__name__)


def _error_class(name: str) -> type[Exception]:
    """Return one of the client's exception classes. A name in a cassette leads to no other."""
    found = getattr(exceptions, name, None)
    if isinstance(found, type) and issubclass(found, Exception):
        return found
    return exceptions.ConnectionError
