"""Stands in for the native channel of `grpc.aio`."""

from functools import partial
from typing import Any

from grpc._cython import cygrpc

from evalkit.capture.clients.grpc import native
from evalkit.capture.clients.grpc.async_call import AsyncCall
from evalkit.capture.clients.grpc.rpc import Rpc
from evalkit.capture.patching import Patches


def install(patches: Patches) -> None:
    """Put an `AsyncChannel` in the place of each native one."""
    patches.replace(cygrpc, "AioChannel", partial(AsyncChannel, cygrpc.AioChannel))


class AsyncChannel(native.Channel):
    """Has the methods that grpcio calls on `cygrpc.AioChannel`."""

    def __init__(self, make: Any, target: bytes, options: Any, credentials: Any, loop: Any) -> None:
        super().__init__(make, target, options, credentials, loop)
        self.loop = loop

    def get_registered_call_handle(self, method: bytes) -> int:
        """Register nothing, since that only saves the core a little time."""
        return 0

    def call(self, method: bytes, deadline: float | None, credentials: Any, wait: Any, *more: Any) -> Any:
        """Return a call that has not begun."""
        if self.is_closed:
            raise cygrpc.UsageError("Channel is closed.")

        def go_out() -> Any:
            return self.connect().call(method, native.real_deadline(deadline), credentials, wait, *more)

        rpc = Rpc(self, method, deadline, getattr(credentials, "_credentials", None), bool(wait))
        return AsyncCall(rpc, go_out, self.loop)

    def check_connectivity_state(self, try_to_connect: bool) -> Any:
        """Ask the real channel. Only a live question comes here."""
        if self.is_closed:
            return cygrpc.ConnectivityState.shutdown
        return self.connect().check_connectivity_state(try_to_connect)

    def watch_connectivity_state(self, state: Any, deadline: float | None) -> Any:
        """Wait on the real channel."""
        if self.is_closed:
            raise cygrpc.UsageError("Channel is closed.")
        return self.connect().watch_connectivity_state(state, native.real_deadline(deadline))

    def closing(self) -> None:
        """Refuse new calls."""
        self.is_closed = True

    def closed(self) -> bool:
        """Say whether new calls are refused."""
        return self.is_closed

    def close(self) -> None:
        """Close the real channel, if there is one. grpcio has cancelled the calls."""
        self.is_closed = True
        if self.native:
            self.native.close()
