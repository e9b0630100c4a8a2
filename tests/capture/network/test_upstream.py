"""The real connection behind a taken socket."""

import socket
import ssl
import struct
import threading

import pytest
import trustme

from evalkit.capture.network.wire.inbox import Inbox
from evalkit.capture.network.wire.upstream import Upstream


def first_read_after_hang_up(*, reset):
    """The server hangs up right behind its session tickets, before anything is read."""
    authority = trustme.CA()
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("localhost").configure_cert(server_context)
    authority.configure_trust(client_context)

    def serve():
        with server_context.wrap_socket(listener.accept()[0], server_side=True) as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as taken:
        server = threading.Thread(target=serve)
        server.start()
        inbox = Inbox(taken.fileno())
        upstream = Upstream(inbox)
        upstream.connect(listener.getsockname())
        upstream.start_tls(client_context, "localhost", on_buffers=True, done=lambda _: server.join())
        try:
            return inbox.take(1, timeout=30)
        finally:
            inbox.close()
            upstream.close()


def test_a_reset_behind_session_tickets_is_not_taken_for_the_end():
    with pytest.raises(ConnectionResetError):
        first_read_after_hang_up(reset=True)


def test_an_orderly_close_is_the_end():
    assert first_read_after_hang_up(reset=False) == b""
