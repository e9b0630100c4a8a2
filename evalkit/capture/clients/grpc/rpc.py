"""One RPC, as the requests that a cassette holds.

Where the program streams its requests, what it sends next may depend on what it has received. So each turn is
a call of its own: the opening, each message and the closing. A turn's answer has a name for the RPC so far,
and the next turn's request repeats that name, so that it matches only after the same messages.
"""

import hashlib
import re
import time
from contextvars import copy_context
from typing import Any

from evalkit.capture import session
from evalkit.capture.clients.grpc import credentials, messages, native
from evalkit.capture.clients.grpc.status import Metadata, to_headers
from evalkit.capture.determinism import task_ids
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Headers, Request
from evalkit.cassette.matching import request_key
from evalkit.cassette.protocols.grpc import CLOSE, OPEN, SEND, STREAM, UNARY
from evalkit.model import Finding

Exchange = LiveCall | Playback | None

_AFTER = "grpc-after"
_TURN_NAME_LENGTH = 12
_UNMATCHED_METADATA = ("grpc-trace-bin", "grpc-tags-bin", "grpc-internal-encoding-request")
# The options of a channel that may change how a call ends.
_MATCHED_OPTIONS = (
    "grpc.default_authority",
    "grpc.max_receive_message_length",
    "grpc.max_send_message_length",
    "grpc.service_config",
)


def ask(channel: native.Channel, method: str, path: str, headers: Headers, body: bytes) -> Exchange:
    """Put a request on this channel to the session."""
    if channel.is_local_socket:
        return None
    return session.current().answer(Request(method, f"grpc://{channel.host}{path}", headers, body, "grpc"))


class Rpc:
    """What the program asked for."""

    def __init__(
        self,
        channel: native.Channel,
        method: bytes,
        deadline: float | None,
        call_credentials: Any,
        wait_for_ready: bool,
    ) -> None:
        self.channel = channel
        self.path = method.decode()
        self.types = channel.types_of(method)
        self.deadline = None if deadline is None else time.monotonic() + round(deadline - time.time(), 5)
        self.streams_answers = False
        self.streams_requests = False
        self._plugins = list(credentials.plugins_of(channel.credentials, call_credentials))
        self._headers = _settings_of(channel, wait_for_ready)
        self._context = copy_context()

    @property
    def has_plugins(self) -> bool:
        """Whether `plugin_metadata` has any to ask, which may take a while."""
        if not self._plugins or inside_call.get():
            return False
        return not session.current().allowed.url(f"grpc://{self.channel.host}")

    def plugin_metadata(self) -> Metadata:
        """Return the metadata that the credentials add."""
        metadata: Metadata = ()
        if self.has_plugins:
            for plugin in self._plugins:
                metadata += credentials.metadata_from(plugin, self.channel.host, self.path)
        return metadata

    def begin(self, metadata: Metadata, message: bytes | None, *, streams_answers: bool) -> Exchange:
        """Ask the session about the RPC. With no message, the requests are a stream."""
        if not all(_is_valid(name, value) for name, value in metadata):
            return None  # the core refuses it before it connects
        self.streams_answers = streams_answers
        self.streams_requests = message is None
        self._headers += tuple(pair for pair in to_headers(metadata) if pair[0] not in _UNMATCHED_METADATA)
        if message is not None:
            body = messages.dump(message, self.types.request)
            return ask(self.channel, STREAM if streams_answers else UNARY, self.path, self._headers, body)
        # The turns are a task of their own, since any thread may come to take the next one.
        self._context = copy_context()
        self._context.run(task_ids.current.set, task_ids.current.get().new_child(self))
        return self._take_turn(OPEN, self._headers, b"")

    def next_turn(self, after: str, message: bytes | None) -> Exchange:
        """Ask the session about a message of the stream or, with None, about its end."""
        if message is None:
            return self._take_turn(CLOSE, ((_AFTER, after),), b"")
        return self._take_turn(SEND, ((_AFTER, after),), messages.dump(message, self.types.request))

    def name_turn(self, live_call: LiveCall) -> str:
        """Return a name that is equal for two turns only if their RPCs have sent the same so far."""
        if not self.streams_requests:
            return ""
        text = session.current().without_secrets(request_key(live_call.request))
        return hashlib.sha256(text.encode()).hexdigest()[:_TURN_NAME_LENGTH]

    def note_unknown(self, engine: str, why: str) -> None:
        """Make the case stale, since the cassette does not say how this RPC would go on."""
        message = f"grpc://{self.channel.host}{self.path}: {why}"
        session.current().note(Finding("not_recorded", engine, session.current().without_secrets(message)))

    def _take_turn(self, method: str, headers: Headers, body: bytes) -> Exchange:
        return self._context.copy().run(ask, self.channel, method, self.path, headers, body)


def _settings_of(channel: native.Channel, wait_for_ready: bool) -> Headers:
    """Return, as headers, the settings on which the outcome may depend."""
    headers = [(name, str(value)) for name, value in channel.options if name in _MATCHED_OPTIONS]
    if channel.credentials is not None:
        headers.append(("grpc-channel", "secure"))
    if wait_for_ready:
        headers.append(("grpc-wait-for-ready", "true"))
    return tuple(headers)


def _is_valid(name: Any, value: Any) -> bool:
    name, text = to_headers([(name, value)])[0]
    if not (isinstance(name, str) and isinstance(text, str) and re.fullmatch(r"[0-9a-z_.-]+", name)):
        return False
    if name.endswith("-bin"):
        return isinstance(value, bytes)
    return text.isascii() and text.isprintable()
