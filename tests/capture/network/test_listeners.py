import os
import socket
import sys
from contextlib import ExitStack

import pytest

from evalkit.capture.network import listeners

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems ask lsof or psutil")


@pytest.fixture(params=["netlink", "proc"])
def inodes_on(request, monkeypatch):
    if request.param == "proc":
        monkeypatch.setattr(listeners, "_BY_FAMILY", 99)  # which the kernel refuses
    else:
        try:
            list(listeners._from_netlink())
        except OSError:
            pytest.skip("this kernel does not list its sockets through netlink")
        monkeypatch.delattr(listeners, "procfs")
    return listeners.inodes_on


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_socket_counts_only_while_it_listens(inodes_on, family, host):
    with ExitStack() as stack:
        try:
            server = stack.enter_context(socket.socket(family))
            server.bind((host, 0))
        except OSError:
            pytest.skip(f"this machine has no {host}")
        port, inode = server.getsockname()[1], os.fstat(server.fileno()).st_ino
        assert inode not in inodes_on(port)
        server.listen()
        stack.enter_context(socket.create_connection((host, port)))
        accepted = stack.enter_context(server.accept()[0])
        assert inodes_on(port) & {inode, os.fstat(accepted.fileno()).st_ino} == {inode}
        assert inode not in inodes_on(port - 1)
        server.close()
        assert inode not in inodes_on(port)


def test_listeners_beyond_one_reply_are_found(inodes_on):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(400)]
        for server in servers[::25]:
            assert os.fstat(server.fileno()).st_ino in inodes_on(server.getsockname()[1])
