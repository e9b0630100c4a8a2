"""The adapter for grpcio, between its Python classes and its native core.

So stubs, interceptors, futures and exceptions are the library's own. The native channel is made only when a
call must really go out, and a replay therefore has no connection and no native thread.

    rpc.py, status.py, messages.py      an RPC, its outcome and its messages, as a cassette holds them
    watch.py, replay.py                 record and play one RPC, for threads and asyncio alike
    sync_channel.py, sync_replay.py     the stand-ins for the native channel and its calls
    async_channel.py, async_call.py     the same for `grpc.aio`
    connectivity.py                     waiting until a channel is ready
    credentials.py                      the metadata that a call's credentials add
    native.py                           the real core: its channels, its dates and the target's own servers
"""

from typing import Any

from evalkit.capture.clients.grpc import async_channel, connectivity, credentials, native, sync_channel
from evalkit.capture.patching import Patches

_SHAPES = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")


def install(patches: Patches, grpc: Any) -> None:
    """Send every RPC of every channel through the session."""
    from grpc import _channel
    from grpc.aio import _channel as _aio_channel

    native.install(patches)
    credentials.install(patches)
    sync_channel.install(patches, _channel)
    async_channel.install(patches)
    connectivity.install(patches, _channel.Channel, _aio_channel.Channel)
    for channel_class in (_channel.Channel, _aio_channel.Channel):
        for shape in _SHAPES:
            patches.wrap(channel_class, shape)(_learn_types)


def _learn_types(
    original: Any,
    channel: Any,
    method: str,
    request_serializer: Any = None,
    response_deserializer: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Make a method's callable, and have its channel learn the types of the messages."""
    serializer = request_serializer
    if isinstance(channel._channel, native.Channel):  # or else it is older than the patches
        serializer = channel._channel.types_of(method).learn(request_serializer, response_deserializer)
    return original(channel, method, serializer, response_deserializer, *args, **kwargs)
