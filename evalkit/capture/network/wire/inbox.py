"""What a taken socket has to read, and the descriptor that tells `select` and event loops about it."""

import _socket
import errno
import os
import socket
import threading
from _thread import RLock
from collections import deque
from contextlib import suppress

from evalkit.capture.determinism.time import simulated_files

_FILLER = bytes(4096)


class Inbox:
    """The pieces that have arrived. Each read takes at most one, so a stream is cut the same in every run.

    The socket's descriptor becomes one end of a local pair. No data crosses it, but for a single byte that
    keeps it readable while there is a piece here.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._their_end, self._our_end = _socket.socketpair()
        self._our_end.setblocking(False)
        os.dup2(self._their_end.fileno(), descriptor, inheritable=False)
        self._pieces: deque[memoryview | OSError] = deque()  # an empty one is the end, and stays
        self._lock = RLock()
        self._has_piece = threading.Event()
        self.closed = threading.Event()
        self._is_polled = False  # the program has read without waiting, so an event loop may be waiting
        self._waiting_readers = 0
        simulated_files.add(descriptor)

    def __len__(self) -> int:
        return len(self._pieces)

    def is_awaited(self) -> bool:
        """Return whether the program may be waiting for a piece."""
        return self._is_polled or self._waiting_readers > 0

    def hold_writes(self) -> None:
        """Keep the descriptor from being writable, as it is not while a connection is being made."""
        self._their_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        with suppress(BlockingIOError):
            while True:
                self._their_end.send(_FILLER, socket.MSG_DONTWAIT)

    def allow_writes(self) -> None:
        """Make the descriptor writable. Native code that writes to it gets an error, and does not hang."""
        with self._lock, suppress(OSError):
            with suppress(BlockingIOError):
                while self._our_end.recv(len(_FILLER)):
                    pass
            self._our_end.shutdown(socket.SHUT_RD)
        simulated_files.wake_waiters()

    def put(self, piece: bytes | OSError) -> None:
        """Add a piece, an error for the reader, or b"" for the end."""
        with self._lock:
            if self.closed.is_set():
                return
            if not self._pieces:
                self._our_end.send(b"!")
            self._pieces.append(piece if isinstance(piece, OSError) else memoryview(piece))
            self._has_piece.set()
        simulated_files.wake_waiters()

    def take(self, size: int, timeout: float | None, peek: bool = False) -> bytes:
        """Return up to `size` bytes, or raise as `recv` does."""
        self._wait(timeout)
        with self._lock:
            if self.closed.is_set():
                return b""
            piece = self._pieces[0]
            if isinstance(piece, OSError):
                self._pieces[0] = memoryview(b"")
                raise piece
            if piece and not peek:
                self._consume(piece, size)
            return bytes(piece[:size])

    def close(self) -> None:
        """Let go of the pair, and end any wait."""
        with self._lock:
            self.closed.set()
            self._our_end.close()
            self._their_end.close()
            self._has_piece.set()
        simulated_files.remove(self._descriptor)

    def _wait(self, timeout: float | None) -> None:
        if timeout == 0:
            self._is_polled = True
            if not self._has_piece.is_set():
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        self._waiting_readers += 1
        try:
            if not self._has_piece.wait(timeout):
                raise TimeoutError("timed out")
        finally:
            self._waiting_readers -= 1

    def _consume(self, piece: memoryview, size: int) -> None:
        if size < len(piece):
            self._pieces[0] = piece[size:]
            return
        self._pieces.popleft()
        if not self._pieces:
            self._has_piece.clear()
            self._their_end.recv(1)
