"""The parts of the supervisor and of polling, one by one."""

import errno
import os
import random
import shutil
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("these parts are for Linux", allow_module_level=True)

from evalkit.capture.network import allowed, polling, rules, seccomp
from evalkit.capture.network.attempts import SharedLog, address_text

ALLOW, NOTIFY, FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
# Each machine's AUDIT_ARCH, and its numbers for bind, listen, connect, sendmmsg, sendto, sendmsg and read.
MACHINES = {
    "x86_64": (0xC000003E, 49, 50, 42, 307, 44, 46, 0),
    "aarch64": (0xC00000B7, 200, 201, 203, 269, 206, 211, 63),
}


def run_filter(code, architecture, number, arguments):
    data = struct.pack("iIQ6Q", number, architecture, 0, *arguments)
    program = list(struct.iter_unpack("HBBI", code))
    position = 0
    while True:
        operation, if_equal, otherwise, value = program[position]
        position += 1
        if operation == 0x06:
            return value
        if operation == 0x20:
            (loaded,) = struct.unpack_from("I", data, value)
        else:
            position += if_equal if loaded == value else otherwise


@pytest.mark.parametrize("machine", MACHINES)
def test_the_filter_holds_the_calls_that_name_an_address(machine):
    architecture, *always, sendto, sendmsg, read = MACHINES[machine]

    def action(number, *arguments):
        return run_filter(seccomp.filter_code(machine), architecture, number, (*arguments, *[0] * 6)[:6])

    assert {action(number) for number in (*always, sendmsg)} == {NOTIFY}
    assert action(sendto, 3, 1, 1, 0, 2**32, 16) == NOTIFY
    assert action(sendto, 3, 1, 1) == action(read) == action(sendmsg, 3, 1, seccomp.HANDOVER_FLAGS) == ALLOW
    assert action(425) == FAIL | errno.ENOSYS  # io_uring_setup


def test_any_bytes_are_an_address_or_none():
    draw = random.Random(1)
    for _ in range(1000):
        family = draw.choice([socket.AF_INET, socket.AF_INET6, socket.AF_UNIX, socket.AF_NETLINK, 0])
        raw = (struct.pack("H", family) + draw.randbytes(30))[: draw.randrange(33)]
        address = rules.parse_address(raw, os.getpid())
        if address is not None:
            text = address_text(address)
            assert text.encode()


def test_a_log_gives_each_whole_entry_once():
    log = SharedLog.create()
    log.append(("one", 1))
    whole = os.pread(log.file, 100, 0)
    os.pwrite(log.file, whole[:6], len(whole))
    assert log.take() == [("one", 1)]
    assert log.take() == []
    os.pwrite(log.file, whole[6:], len(whole) + 6)
    assert log.take() == [("one", 1)]
    os.close(log.file)


def test_threads_do_not_overwrite_each_others_entries():
    log = SharedLog.create()
    entries = ["x" * size for size in range(500)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(log.append, entries))
    assert sorted(log.take()) == entries
    os.close(log.file)


def test_an_allowed_name_covers_every_address_that_it_has_had(monkeypatch):
    answers = iter(["127.0.0.2", "127.0.0.3", "127.0.0.3"])
    monkeypatch.setattr(allowed, "getaddrinfo", lambda *_: [(0, 0, 0, "", (next(answers), 0))])
    services = allowed.Allowed(["db.test:5432"], Path("/sandbox"))
    assert all(services.by_name(host, 5432) for host in ("127.0.0.2", "127.0.0.3", "127.0.0.2"))
    assert not services.by_name("127.0.0.2", 80)
    assert not services.by_name("127.0.0.4", 5432)


def test_lsof_lists_what_proc_does(tmp_path):
    if not shutil.which("lsof"):
        pytest.skip("lsof is absent")
    looks = [polling.ProcLook(), polling.LsofLook(shutil.which("lsof"), tmp_path / "output")]
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with socket.create_connection(address) as client:
            for look in looks:
                found = {(row.origin.processes[0], row.local, row.remote) for row in look()}
                assert {(os.getpid(), address, None), (os.getpid(), client.getsockname(), address)} <= found
