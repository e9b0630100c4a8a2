"""Linux's seccomp notifications: the kernel holds a process's socket calls until another process answers.

See seccomp_unotify(2). This stops mistakes, not attacks: a thread can change an address once it is read.
"""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from typing import NamedTuple

# A filter lets a `sendmsg` with these flags pass, since the listener itself must be sent before anyone
# can answer. They mean nothing to a Unix socket, and no program sends them together.
HANDOVER_FLAGS = socket.MSG_DONTROUTE | socket.MSG_EOR | socket.MSG_PEEK

_OLDEST_KERNEL = (5, 5)  # the first that can let a held call go on

# From Linux's headers: each machine's AUDIT_ARCH, and its numbers for these system calls.
_CALL_NAMES = ("seccomp", "bind", "listen", "connect", "sendto", "sendmsg", "sendmmsg", "io_uring_setup")
_MACHINES = {
    "x86_64": (0xC000003E, (317, 49, 50, 42, 44, 46, 307, 425)),
    "aarch64": (0xC00000B7, (277, 200, 201, 203, 206, 211, 269, 425)),
}
# The calls that open a file, by their numbers. Each has the position of its path, which the flags follow.
_OPENS = {"x86_64": {2: 0, 257: 1}, "aarch64": {56: 1}}
# SQLite opens for reading and writing even what it only reads, and tells if a write then fails.
_WRITING_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_AT_WORKING_FOLDER = -100
_MAX_PATH_BYTES = 4096

_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER = 1
_SPEC_ALLOW = 1 << 2  # or else older kernels slow the process down, to guard it against Spectre
_NEW_LISTENER = 1 << 3
_WAIT_KILLABLE = 1 << 5  # since Linux 5.19: a signal does not interrupt a call that is being answered
_IOCTL_RECEIVE = 0xC0502100
_IOCTL_SEND = 0xC0182101
_IOCTL_IS_VALID = 0x80082102  # its first number, which every kernel knows
_CONTINUE = 1

_LOAD = 0x20
_JUMP_IF_EQUAL = 0x15
_JUMP_IF_ANY_BIT = 0x45
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_FAIL = 0x00050000

# Offsets in struct seccomp_data. Each argument is two words, the low one first.
_NUMBER = 0
_ARCHITECTURE = 4
_ARGUMENTS = 16
_SENDMSG_FLAGS = 16 + 2 * 8
_SENDTO_ADDRESS_SIZE = 16 + 5 * 8

_INSTRUCTION = "HBBI"  # struct sock_filter
_NOTIFICATION = "QIIiIQ6Q"  # struct seccomp_notif
_RESPONSE = "QqiI"  # struct seccomp_notif_resp
_MESSAGE_START = "QI"  # struct msghdr begins with its address and that one's size
_MESSAGE_BYTES = 64  # struct mmsghdr
_MAX_MESSAGES = 1024
_MAX_ADDRESS_BYTES = 128
_INT_MASK = 0xFFFFFFFF  # the upper half of an `int` argument may hold anything


class HeldCall(NamedTuple):
    """A system call that waits for an answer."""

    listener: int
    id: int
    thread: int
    name: str
    arguments: tuple[int, ...]

    def answer(self, error: int) -> None:
        """Make the call fail with this errno, or let it go on if that is 0."""
        response = struct.pack(_RESPONSE, self.id, 0, -error, 0 if error else _CONTINUE)
        self._request(_IOCTL_SEND, response)

    def is_waiting(self) -> bool:
        """Return whether the caller still waits. If not, what was read about it may be wrong."""
        return self._request(_IOCTL_IS_VALID, struct.pack("Q", self.id))

    def socket_file(self) -> str:
        """Return the path of the call's socket under /proc."""
        return f"/proc/{self.thread}/fd/{self.arguments[0] & _INT_MASK}"

    def read_addresses(self) -> list[bytes]:
        """Return each struct sockaddr that the call names, from the caller's memory."""
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return [
                os.pread(memory.fileno(), min(size & _INT_MASK, _MAX_ADDRESS_BYTES), _untagged(pointer))
                for pointer, size in self._address_places(memory.fileno())
                if pointer
            ]

    def read_path(self) -> str:
        """Return the path that an "open" names. It may lead through /proc."""
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            data = os.pread(memory.fileno(), _MAX_PATH_BYTES, _untagged(self.arguments[1]))
        folder = ctypes.c_int(self.arguments[0]).value
        start = "cwd" if folder == _AT_WORKING_FOLDER else f"fd/{folder}"
        return os.path.join(f"/proc/{self.thread}/{start}", os.fsdecode(data.partition(b"\0")[0]))

    def _request(self, request: int, data: bytes) -> bool:
        try:
            fcntl.ioctl(self.listener, request, data)
        except FileNotFoundError:  # the caller has stopped waiting
            return False
        return True

    def _address_places(self, memory: int) -> list[tuple[int, ...]]:
        if self.name in ("bind", "connect"):
            return [self.arguments[1:3]]
        if self.name == "sendto":
            return [self.arguments[4:6]]
        count = 1 if self.name == "sendmsg" else min(self.arguments[2] & _INT_MASK, _MAX_MESSAGES)
        first = _untagged(self.arguments[1])
        size = struct.calcsize(_MESSAGE_START)
        starts = [os.pread(memory, size, first + index * _MESSAGE_BYTES) for index in range(count)]
        return [struct.unpack(_MESSAGE_START, start) for start in starts]


def is_supported() -> bool:
    """Return whether this kind of machine and its kernel have what is needed."""
    system = os.uname()
    if system.sysname != "Linux" or not hasattr(os, "memfd_create"):
        return False
    version = tuple(int(part) for part in system.release.partition("-")[0].split(".")[:2] if part.isdigit())
    return system.machine in _MACHINES and struct.calcsize("P") == 8 and version >= _OLDEST_KERNEL


def install_filter(holds_writes: bool = False) -> int | None:
    """Hold the socket calls of this process and all that it starts, for good, and return the listener.

    Return None if the kernel refuses, as it does under another program's listener.
    """
    machine = os.uname().machine
    code = filter_code(machine, holds_writes)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // struct.calcsize(_INSTRUCTION), ctypes.addressof(buffer))
    c_library = ctypes.CDLL(None, use_errno=True)

    def install(flags: int) -> int:
        numbers = (_call_numbers(machine)["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER | _SPEC_ALLOW | flags)
        return int(c_library.syscall(*map(ctypes.c_long, numbers), program))

    for flags in (_WAIT_KILLABLE, 0):
        listener = install(flags)
        if listener < 0 and ctypes.get_errno() == errno.EACCES:
            # Only where the kernel demands it, since it disables programs such as sudo.
            c_library.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
            listener = install(flags)
        if listener >= 0:
            return listener
    return None


def filter_code(machine: str, holds_writes: bool = False) -> bytes:
    """Return the filter's BPF program. With `holds_writes` it also holds the opening of a file to write."""
    architecture, _ = _MACHINES[machine]
    numbers = _call_numbers(machine)
    allow = (_RETURN, 0, 0, _ALLOW)
    notify = (_RETURN, 0, 0, _NOTIFY)

    def notify_unless(offset: int, value: int) -> list[tuple[int, int, int, int]]:
        return [(_LOAD, 0, 0, offset), (_JUMP_IF_EQUAL, 0, 1, value), allow, notify]

    steps_by_call = {
        "bind": [notify],
        "listen": [notify],
        "connect": [notify],
        "sendto": notify_unless(_SENDTO_ADDRESS_SIZE, 0),  # with no address, it is a plain `send`
        "sendmsg": notify_unless(_SENDMSG_FLAGS, HANDOVER_FLAGS),
        "sendmmsg": [notify],
        # A ring connects without a system call. Programs do without one, as they must in Docker.
        "io_uring_setup": [(_RETURN, 0, 0, _FAIL | errno.ENOSYS)],
    }
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_JUMP_IF_EQUAL, 1, 0, architecture), allow]
    program.append((_LOAD, 0, 0, _NUMBER))
    for name, steps in steps_by_call.items():
        program += [(_JUMP_IF_EQUAL, 0, len(steps), numbers[name]), *steps]
    for number, path in _OPENS[machine].items() if holds_writes else ():
        steps = [
            (_LOAD, 0, 0, _ARGUMENTS + (path + 1) * 8),
            (_JUMP_IF_ANY_BIT, 0, 1, _WRITING_FLAGS),
            notify,
            allow,
        ]
        program += [(_JUMP_IF_EQUAL, 0, len(steps), number), *steps]
    program.append(allow)
    return b"".join(struct.pack(_INSTRUCTION, *instruction) for instruction in program)


def receive(listener: int) -> HeldCall | None:
    """Return the next held call, or None if its caller has stopped waiting."""
    buffer = bytearray(struct.calcsize(_NOTIFICATION))
    try:
        fcntl.ioctl(listener, _IOCTL_RECEIVE, buffer)
    except (FileNotFoundError, InterruptedError):
        return None
    call_id, thread, _, number, _, _, *arguments = struct.unpack(_NOTIFICATION, buffer)
    machine = os.uname().machine
    if number in _OPENS[machine]:
        if _OPENS[machine][number] == 0:  # as `openat` has them
            arguments.insert(0, _AT_WORKING_FOLDER)
        return HeldCall(listener, call_id, thread, "open", tuple(arguments))
    _, numbers = _MACHINES[machine]
    return HeldCall(listener, call_id, thread, _CALL_NAMES[numbers.index(number)], tuple(arguments))


def _call_numbers(machine: str) -> dict[str, int]:
    _, numbers = _MACHINES[machine]
    return dict(zip(_CALL_NAMES, numbers, strict=True))


def _untagged(pointer: int) -> int:
    """Return a pointer without its top byte, in which aarch64 lets a program keep a tag."""
    return pointer & (2**56 - 1)
