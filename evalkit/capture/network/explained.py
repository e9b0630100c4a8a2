"""The connections that evalkit can account for, which are therefore no way around it."""

import ipaddress
import math
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.capture.determinism.time.clock import real_now
from evalkit.capture.model_watch import ModelWatch
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network.attempts import Address, Attempt
from evalkit.capture.patching import Patches

_function_runs: list[tuple[list[float], ModelWatch]] = []  # with the real times at which each began and ended
_function_processes: dict[int, ModelWatch] = {}
_python_addresses: set[str | tuple[str | None, int]] = set()  # with no host, where a name was given
_python_times: dict[int, deque[float]] = defaultdict(deque)  # by port, of connections not yet accounted for


def install(patches: Patches) -> None:
    """In a live run, hear of the connections that uvloop makes for a client without `socket`."""
    patches.on_undo(_python_addresses.clear)
    patches.on_undo(_python_times.clear)
    patches.when_imported("uvloop", _patch_uvloop)


@contextmanager
def running_function(watch: ModelWatch) -> Iterator[None]:
    """Put the connections that are made meanwhile down to a function that is being recorded."""
    run = [real_now(), math.inf]
    _function_runs.append((run, watch))
    try:
        yield
    finally:
        run[1] = real_now()


def add_process(pid: int, watch: ModelWatch) -> None:
    """Note a process that a recorded function has started. It may go on after the function has returned."""
    _function_processes[pid] = watch


def add_address(address: Any) -> None:
    """Note an address that Python connects to in a live run. It is recorded, or every replay blocks it."""
    if isinstance(address, str | bytes):
        path = os.fsdecode(address)
        _python_addresses.add(path.replace("\0", "@") if path.startswith("\0") else os.path.realpath(path))
    elif isinstance(address, tuple) and len(address) > 1:
        _python_addresses.add((_ip_address_or_none(address[0]), address[1]))
        _python_times[address[1]].append(real_now())


def covers(attempt: Attempt, own_processes: tuple[int, ...]) -> bool:
    """Return whether an attempt was a recorded function's, or Python's in one of `own_processes`.

    The function's watch hears of it.
    """
    processes = attempt.origin.processes
    watches = [_function_processes[pid] for pid in processes if pid in _function_processes]
    is_pythons = not watches and processes[0] in own_processes and _is_pythons(attempt.address)
    if is_pythons and _follows_pythons_call(attempt):
        return True
    watches = watches or [
        watch
        for (began, ended), watch in _function_runs
        if began <= attempt.latest and attempt.earliest <= ended
    ]
    if isinstance(attempt.address, tuple):
        for watch in watches:
            watch.add_native_connection(attempt.address)
    return is_pythons or bool(watches)


def _follows_pythons_call(attempt: Attempt) -> bool:
    """Pair an attempt with one of Python's calls, since native code may connect to the same address."""
    times = _python_times[attempt.address[1]] if isinstance(attempt.address, tuple) else None
    if not times or times[0] > attempt.latest:
        return False
    times.popleft()
    return True


def _is_pythons(address: Address) -> bool:
    if address in _python_addresses:
        return True
    return isinstance(address, tuple) and (None, address[1]) in _python_addresses


def _ip_address_or_none(host: Any) -> str | None:
    try:
        address = ipaddress.ip_address(str(host).partition("%")[0])
    except ValueError:
        return None
    if address.is_unspecified:  # the kernel takes it for another
        return None
    return str(getattr(address, "ipv4_mapped", None) or address)


def _patch_uvloop(patches: Patches, uvloop: Any) -> None:
    patches.wrap(uvloop.Loop, "sock_connect")(_sock_connect)

    @patches.wrap(uvloop.Loop, "create_connection")
    def connect(
        original: Any, loop: Any, factory: Any, host: Any = None, port: Any = None, **options: Any
    ) -> Any:
        if inside_call.get() and port:
            add_address((host, int(port)))
        return original(loop, factory, host, port, **options)

    @patches.wrap(uvloop.Loop, "create_unix_connection")
    def connect_to_path(original: Any, loop: Any, factory: Any, path: Any = None, **options: Any) -> Any:
        if inside_call.get() and path:
            add_address(os.fspath(path))
        return original(loop, factory, path, **options)


def _sock_connect(original: Any, loop: Any, sock: Any, address: Any) -> Any:
    if inside_call.get():
        add_address(address)
    return original(loop, sock, address)
