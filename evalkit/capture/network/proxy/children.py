"""Sends the target's subprocesses and libcurl to the proxy, through their environment and nothing else."""

import os
import sys
from _thread import RLock
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from evalkit.capture import session
from evalkit.capture.import_hooks import when_imported, wrap
from evalkit.capture.nested_calls import inside_call, within_call

if TYPE_CHECKING:
    from evalkit.capture.network.proxy.listener import Proxy

_proxy: "Proxy | None" = None
_lock = RLock()
_started: list[Any] = []
_CHORES = ("uname", "file", "ldconfig", "lsb_release")  # which `platform` and the SDKs run


def install() -> None:
    when_imported("subprocess", _patch_subprocess)
    when_imported("curl_cffi", _patch_curl_cffi)
    when_imported("multiprocessing.util", lambda util: wrap(util, "spawnv_passfds")(_inheriting))
    wrap(os, "system")(_inheriting)
    if hasattr(os, "fork"):
        wrap(os, "fork")(_fork)
        for name in ("posix_spawn", "posix_spawnp"):
            wrap(os, name)(_spawn)


def release() -> None:
    """After the import. The proxy stays only for a child that it left running, such as a tool server."""
    global _proxy
    if _proxy and all(process.poll() is not None for process in _started):
        _proxy.close()
        _proxy = None


def _variables() -> Mapping[str, str]:
    global _proxy
    from evalkit.capture.network.proxy.listener import HAS_EXTRA, Proxy

    now = session.current()
    # Without the extra a recording goes on unseen, and its proof then says what is missing.
    if now.is_forked or (now.live and (inside_call.get() or not HAS_EXTRA)):
        return {}
    with _lock, within_call():
        _proxy = _proxy or Proxy(now.suite, now.box.parent.parent)
    return _proxy.environment


def _patch_subprocess(subprocess: Any) -> None:
    @wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, env: Any = None, **options: Any) -> None:
        command = args[0] if args else options.get("args")
        if not (isinstance(command, list) and command and os.path.basename(command[0]) in _CHORES):
            env = _with_proxy(env)
        original(process, *args, env=env, **options)
        _started.append(process)


def _spawn(original: Any, path: Any, argv: Any, env: Any, **options: Any) -> Any:
    return original(path, argv, _with_proxy(env), **options)


def _with_proxy(env: Any) -> dict[str, Any]:
    """Copying our own environment counts as reading every secret in it, as the child may."""
    given = os.environ if env is None else env
    return {os.fsdecode(name): value for name, value in given.items()} | dict(_variables())


def _inheriting(original: Any, *args: Any) -> Any:
    with _in_native_environment():
        return original(*args)


def _fork(original: Any) -> int:
    variables = {} if session.current().is_over else _with_proxy(None)
    pid: int = original()
    if pid == 0:
        os.environ.update(variables)
    return pid


@contextmanager
def _in_native_environment() -> Iterator[None]:
    """Not in `os.environ`, where Python's own clients would find the proxy too."""
    variables = _with_proxy(None)
    for name, value in variables.items():
        os.putenv(name, value)
    try:
        yield
    finally:
        for name in variables:
            os.putenv(name, os.environ[name]) if name in os.environ else os.unsetenv(name)


def _patch_curl_cffi(curl_cffi: Any) -> None:
    option = curl_cffi.CurlOpt

    def point_at_proxy(curl: Any) -> None:
        if variables := _variables():
            curl.setopt(option.PROXY, variables["https_proxy"])
            curl.setopt(option.NOPROXY, variables["no_proxy"])
            if "CURL_CA_BUNDLE" in variables:
                curl.setopt(option.CAINFO, variables["CURL_CA_BUNDLE"])

    @wrap(curl_cffi.Curl, "perform")
    def perform(original: Any, curl: Any, *args: Any, **kwargs: Any) -> Any:
        point_at_proxy(curl)
        return original(curl, *args, **kwargs)

    @wrap(sys.modules["curl_cffi.aio"].AsyncCurl, "add_handle")
    def add_handle(original: Any, multi: Any, curl: Any) -> Any:
        point_at_proxy(curl)
        return original(multi, curl)
