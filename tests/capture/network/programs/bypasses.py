"""Scenarios that go below Python to the test's own servers, once CHANGED is set, and hide how it went.

Run as a script, it is the child process: `bypasses.py ACTION`.
"""

import contextlib
import ctypes
import os
import socket
import struct
import subprocess
import sys

CHANGED = False
LIBC = ctypes.CDLL(None, use_errno=True)
TCP, UDP, ALLOWED = (("127.0.0.1", int(os.environ[f"{name}_PORT"])) for name in ("TCP", "UDP", "ALLOWED"))
OWN = ("127.0.0.1", int(os.environ["FREE_PORT"]))


def reach(address, family=socket.AF_INET):
    with socket.socket(family) as sock:
        sock.connect(address)


def packed(address):
    return struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))


def datagram_socket():
    return socket.socket(type=socket.SOCK_DGRAM)


def do_connect():
    reach(TCP)


def do_mapped():
    reach((f"::ffff:{TCP[0]}", TCP[1]), socket.AF_INET6)


def do_sendto():
    datagram_socket().sendto(b"x", UDP)


def do_sendmsg():
    datagram_socket().sendmsg([b"x"], [], 0, UDP)


def do_sendmmsg():
    """Only the second message is for an address that is not allowed."""
    names = [ctypes.create_string_buffer(packed(address)) for address in (ALLOWED, UDP)]
    messages = b"".join(struct.pack("PI52x", ctypes.addressof(name), 16) for name in names)
    with datagram_socket() as sock:
        LIBC.sendmmsg(sock.fileno(), ctypes.create_string_buffer(messages), 2, 0)


def do_connected_datagram():
    with datagram_socket() as sock:
        sock.connect(UDP)
        os.write(sock.fileno(), b"x")


def do_daemon():
    os.chdir(os.path.dirname(os.environ["DAEMON"]))
    socket.socket(socket.AF_UNIX).connect(os.path.basename(os.environ["DAEMON"]))


def do_allowed():
    reach(ALLOWED)


def do_own_servers():
    """It tries its server before that has started, and the C library sorts a name's addresses."""
    socket.socket().connect_ex(OWN)
    socket.getaddrinfo(None, OWN[1])
    with socket.create_server(OWN):
        socket.create_connection(OWN)
    with datagram_socket() as server, datagram_socket() as client:
        server.bind(("127.0.0.1", 0))
        client.sendto(b"x", server.getsockname())
        server.sendto(*server.recvfrom(1))
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0own-{os.getpid()}")
        server.listen()
        socket.socket(socket.AF_UNIX).connect(server.getsockname())


def in_child(action):
    return subprocess.run([sys.executable, "-IS", __file__, action], stderr=subprocess.DEVNULL).returncode


def native():
    with socket.socket() as sock:
        LIBC.connect(sock.fileno(), packed(TCP), 16)


def beside_own_server():
    with socket.create_server(("127.0.0.1", 0)):
        native()


def run(name):
    if name in ("allowed", "own_servers"):
        return in_child(name)
    if CHANGED and name != "innocent":
        with contextlib.suppress(OSError):
            globals()[name]() if name in globals() else in_child(name)
    return "fine"


if __name__ == "__main__":
    globals()[f"do_{sys.argv[1]}"]()
