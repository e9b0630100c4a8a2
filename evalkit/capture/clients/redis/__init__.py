"""The adapter for redis-py, sync and async, at its connections: pools, retries and callbacks run for real.

A connection is opened only when a command must really be sent, and as a part of that call. So a cassette has
no handshake or health check, and it does not matter which connection of a pool carries a command.
"""

from contextlib import suppress
from typing import Any

from redis.exceptions import RedisError

from evalkit.capture import playback
from evalkit.capture.clients.redis.connections import is_captured, is_watched, state_of
from evalkit.capture.clients.redis.round_trip import RoundTrip, oldest_unread, unsupported
from evalkit.capture.patching import Patches


def install(patches: Patches, library: Any) -> None:
    """Send every command through the session."""
    patches.require(library.connection, "AbstractConnection")
    connection = library.connection.AbstractConnection
    patches.wrap(connection, "connect")(_connect)
    patches.wrap(connection, "can_read")(_can_read)
    patches.wrap(connection, "send_packed_command")(_send)
    patches.wrap(connection, "read_response")(_read)
    patches.wrap(connection, "disconnect")(_disconnect)
    _seem_connected(patches, connection)
    patches.wrap(library.sentinel.SentinelManagedConnection, "connect")(_connect)
    if hasattr(library.connection, "CacheProxyConnection"):
        patches.wrap(library.connection.CacheProxyConnection, "connect")(_connect_with_own_cache)
    patches.when_imported("redis.asyncio", _install_async)


def _install_async(patches: Patches, library: Any) -> None:
    patches.require(library.connection, "AbstractConnection")
    connection = library.connection.AbstractConnection
    patches.wrap(connection, "connect")(_async_connect)
    for name in ("can_read", "can_read_destructive"):  # it has been renamed twice
        if hasattr(connection, name):
            patches.wrap(connection, name)(_async_can_read)
    patches.wrap(connection, "send_packed_command")(_async_send)
    patches.wrap(connection, "read_response")(_async_read)
    patches.wrap(connection, "disconnect")(_disconnect)
    _seem_connected(patches, connection)
    patches.wrap(library.sentinel.SentinelManagedConnection, "connect")(_async_connect)


def _disconnect(original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    state_of(connection).hang_up()
    return original(connection, *args, **kwargs)


def _seem_connected(patches: Patches, connection_class: Any) -> None:
    """Have `is_connected` say the same at replay as live. Newer versions send UNWATCH only if it holds."""
    really = getattr(connection_class, "is_connected", None)

    def is_connected(connection: Any) -> bool:
        assert really
        return bool(really.fget(connection)) or (state_of(connection).seems_open and is_captured(connection))

    if really:
        patches.replace(connection_class, "is_connected", property(is_connected))


def _connect_with_own_cache(original: Any, proxy: Any) -> None:
    if is_captured(proxy._conn):
        raise unsupported("redis-py's client-side cache")
    original(proxy)


# Sync


def _connect(original: Any, connection: Any) -> None:
    if is_captured(connection):
        state_of(connection).seems_open = True
    else:
        original(connection)


def _can_read(original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    if connection._sock is None and is_captured(connection):
        return False
    return original(connection, *args, **kwargs)


def _send(original: Any, connection: Any, command: Any, check_health: bool = True) -> None:
    if not is_watched(connection):
        original(connection, command, check_health)
        return
    trip = RoundTrip(connection, command)
    if trip.is_left_alone:
        original(connection, [trip.packed], check_health)
    elif trip.is_played:
        trip.play(list(playback.events(trip.connect_steps())))
    else:
        with trip.going_out("connect"):
            if connection._sock is None:
                connection.connect()
            original(connection, [trip.packed], check_health)
    trip.await_replies()


def _read(original: Any, connection: Any, disable_decoding: bool = False, **options: Any) -> Any:
    trip = oldest_unread(connection)
    if trip is None:
        return original(connection, disable_decoding, **options)
    if trip.is_played and not trip.replies:
        with trip.reading():
            trip.play(list(playback.events(trip.read_steps())))
    elif not trip.replies:
        with trip.reading(), trip.going_out("read"):
            for _ in trip.commands:
                with trip.keeping_error():
                    trip.keep(original(connection, True, **options))
            trip.end()
            with suppress(RedisError):
                for key in trip.keys_to_probe():
                    connection.send_command("PTTL", key, check_health=False)
                    trip.hear_time_to_live(original(connection))
    return trip.next_reply(disable_decoding)


# Async


async def _async_connect(original: Any, connection: Any) -> None:
    if is_captured(connection):
        state_of(connection).seems_open = True
    else:
        await original(connection)


async def _async_can_read(original: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    if connection._reader is None and is_captured(connection):
        return False
    return await original(connection, *args, **kwargs)


async def _async_send(original: Any, connection: Any, command: Any, check_health: bool = True) -> None:
    if not is_watched(connection):
        await original(connection, command, check_health)
        return
    trip = RoundTrip(connection, command)
    if trip.is_left_alone:
        await original(connection, [trip.packed], check_health)
    elif trip.is_played:
        trip.play([event async for event in playback.async_events(trip.connect_steps())])
    else:
        with trip.going_out("connect"):
            if connection._reader is None:
                await connection.connect()
            await original(connection, [trip.packed], check_health)
    trip.await_replies()


async def _async_read(
    original: Any, connection: Any, disable_decoding: bool = False, *args: Any, **options: Any
) -> Any:
    trip = oldest_unread(connection)
    if trip is None:
        return await original(connection, disable_decoding, *args, **options)
    if trip.is_played and not trip.replies:
        with trip.reading():
            trip.play([event async for event in playback.async_events(trip.read_steps())])
    elif not trip.replies:
        with trip.reading(), trip.going_out("read"):
            for _ in trip.commands:
                with trip.keeping_error():
                    trip.keep(await original(connection, True, *args, **options))
            trip.end()
            with suppress(RedisError):
                for key in trip.keys_to_probe():
                    await connection.send_command("PTTL", key, check_health=False)
                    trip.hear_time_to_live(await original(connection))
    return trip.next_reply(disable_decoding)
