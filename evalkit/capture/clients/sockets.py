"""The sockets that http.client reads a response from: one that records, and one that plays back."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.capture import playback, transport_errors
from evalkit.capture.clients.vcr_stub import VCRFakeSocket
from evalkit.capture.live_call import LiveCall
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Phase

_BUFFER_BYTES = 2**16


@contextmanager
def recording_failures(live_call: LiveCall | None, phase: Phase, timeout: float | None) -> Iterator[None]:
    """Report an error in this block to the live call, if there is one, and let the error go on."""
    try:
        yield
    except BaseException as error:
        if live_call:
            # Reading fails only with a system error. Anything else is the program's own, as from an alarm.
            if phase == "read" and not isinstance(error, OSError):
                live_call.close()
            else:
                live_call.fail(transport_errors.to_failure(error, phase), timeout)
        raise


class RecordingSocket:
    """A real socket that reports to a live call all that is read from it."""

    def __init__(self, sock: Any, live_call: LiveCall) -> None:
        self._sock = sock
        self._live_call = live_call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sock, name)

    def makefile(self, *_: Any) -> io.BufferedReader:
        """Return the file that the response is read from."""
        file = self._sock.makefile("rb")
        live_call = self._live_call

        def read(size: int) -> bytes:
            with recording_failures(live_call, "read", self._sock.gettimeout()):
                data: bytes = file.read1(size)
            live_call.bytes_read(data)
            if not data:
                live_call.end()
            return data

        def close() -> None:
            live_call.close()
            file.close()

        return io.BufferedReader(_RawReader(read, close), _BUFFER_BYTES)


class PlaybackSocket(VCRFakeSocket):  # type: ignore[misc]
    """A socket that takes any request, and answers with the recorded bytes."""

    def __init__(self, exchange: Playback, timeout: float | None) -> None:
        self._timeout = timeout
        self._steps = exchange.on_the_wire(exchange.read(self.gettimeout))
        self._events = playback.events(self._steps)
        self._unread = memoryview(b"")

    def settimeout(self, timeout: float | None) -> None:
        """Set how many seconds a read may wait."""
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        """Return how many seconds a read may wait."""
        return self._timeout

    def sendall(self, data: bytes) -> None:
        """Discard the request, which has been matched already."""

    def makefile(self, *_: Any) -> io.BufferedReader:
        """Return the file that the response is read from."""
        return io.BufferedReader(_RawReader(self._read, self._steps.close), _BUFFER_BYTES)

    def _read(self, size: int) -> bytes:
        if not self._unread:
            event = next(self._events, b"")
            if isinstance(event, Failure):
                raise transport_errors.to_exception(event)
            assert isinstance(event, bytes)
            self._unread = memoryview(event)
        data = self._unread[:size]
        self._unread = self._unread[size:]
        return bytes(data)


class _RawReader(io.RawIOBase):
    """A raw file that is made of a function that reads and a function that closes."""

    def __init__(self, read: Callable[[int], bytes], close: Callable[[], None]) -> None:
        self._read = read
        self._close = close

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._close()
        super().close()
