"""Sends the target's subprocesses to the proxy through their environment, and libcurl through its options."""

import json
import os
from _thread import RLock
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from evalkit.capture import secret_variables, session
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.network import explained, own_servers
from evalkit.capture.patching import Patches

if TYPE_CHECKING:
    from evalkit.capture.network.proxy.listener import Proxy

# `platform` and the SDKs run these to learn about the machine. They need no proxy.
_OFFLINE_PROGRAMS = ("uname", "file", "ldconfig", "lsb_release")


class _Children:
    """The processes that the target has started, and the proxy that serves them."""

    def __init__(self) -> None:
        self._proxy: Proxy | None = None
        self._lock = RLock()
        self._processes: list[Any] = []

    def add(self, process: Any) -> None:
        self._processes.append(process)
        if inside_call.get():
            explained.add_process(process.pid, session.current().model_watch())

    def proxy_variables(self) -> Mapping[str, str]:
        """Return the variables that send a child to the proxy, which is started on first use."""
        from evalkit.capture.network.proxy.extra import HAS_EXTRA
        from evalkit.capture.network.proxy.listener import Proxy

        current = session.current()
        current.model_watch().lose_sight_of(current.suite.allow)  # these do not go through the proxy
        if current.is_forked:  # it has them already
            return {}
        # Without the extra a recording goes on unseen, and its proof then says what is missing.
        if current.may_connect() and (inside_call.get() or not HAS_EXTRA):
            return {}
        with self._lock, within_call():
            if self._proxy is None:
                run_folder = current.sandbox.parent.parent
                self._proxy = Proxy(current.suite, run_folder)
            return self._proxy.environment

    def close_proxy_if_unused(self) -> None:
        if self._proxy and all(process.poll() is not None for process in self._processes):
            self._close_proxy()

    def reset(self) -> None:
        """Close the proxy, and forget the processes."""
        self._close_proxy()
        self._processes.clear()

    def _close_proxy(self) -> None:
        if self._proxy:
            self._proxy.close()
            self._proxy = None


_children = _Children()


def install(patches: Patches) -> None:
    """Patch every way to start a process, and curl_cffi."""
    patches.on_undo(_children.reset)
    patches.when_imported("subprocess", _patch_subprocess)
    patches.when_imported("curl_cffi", _patch_curl_cffi)
    patches.when_imported("multiprocessing.util", _patch_multiprocessing)
    patches.wrap(os, "system")(_call_with_native_environment)
    if hasattr(os, "fork"):
        patches.wrap(os, "fork")(_fork)
        patches.wrap(os, "posix_spawn")(_spawn)
        patches.wrap(os, "posix_spawnp")(_spawn)


def have_started() -> bool:
    """Say whether a replay has started any process."""
    return _children._proxy is not None


def process_ids() -> list[int]:
    """Return the ids of the processes that `subprocess` has started."""
    return [process.pid for process in _children._processes]


def close_unused_proxy() -> None:
    """Close the proxy after the target's import, unless a child is still running, such as a tool server."""
    _children.close_proxy_if_unused()


def _child_environment(env: Any = None) -> dict[str, Any]:
    """Return `env`, or else our own environment, with the proxy's variables added.

    Copying our own counts as reading every secret in it, which the child may do.
    """
    if env is None:
        env = os.environ
    own_servers.expect()
    variables = {os.fsdecode(name): value for name, value in env.items()}
    proxy_variables = _children.proxy_variables()
    if proxy_variables:
        variables["NODE_OPTIONS"] = _with_node_preload(os.fsdecode(variables.get("NODE_OPTIONS", "")))
    variables.update(proxy_variables)
    return variables


def _with_node_preload(options: str) -> str:
    """Return Node's options with our preload first, so that the user's own preloads are recorded too."""
    path = os.path.join(os.path.dirname(__file__), "node_preload.cjs")
    preload = f"--require {json.dumps(path, ensure_ascii=False)}"
    return options if preload in options else f"{preload} {options}".rstrip()


def _patch_subprocess(patches: Patches, subprocess: Any) -> None:
    @patches.wrap(subprocess.Popen, "__init__")
    def start(original: Any, process: Any, *args: Any, env: Any = None, **options: Any) -> None:
        command = args[0] if args else options.get("args")
        is_our_own = secret_variables.is_unseen() and inside_call.get()  # as when evalkit asks git
        if not (is_our_own or _is_offline_program(command)):
            env = _child_environment(env)
        original(process, *args, env=env, **options)
        _children.add(process)


def _is_offline_program(command: Any) -> bool:
    if not isinstance(command, list) or not command:
        return False
    return os.path.basename(command[0]) in _OFFLINE_PROGRAMS


def _patch_multiprocessing(patches: Patches, util: Any) -> None:
    patches.wrap(util, "spawnv_passfds")(_call_with_native_environment)


def _spawn(original: Any, path: Any, argv: Any, env: Any, **options: Any) -> Any:
    return original(path, argv, _child_environment(env), **options)


def _fork(original: Any) -> int:
    variables = {}
    if not session.current().is_over:  # between cases, the fork is the worker's own
        variables = _child_environment()
    pid: int = original()
    if pid == 0:
        os.environ.update(variables)
    return pid


def _call_with_native_environment(original: Any, *args: Any) -> Any:
    """Call a function whose child inherits the environment, with the proxy's variables set meanwhile.

    They are not put in `os.environ`, where Python's own clients would find the proxy too.
    """
    variables = _child_environment()
    for name, value in variables.items():
        os.putenv(name, value)
    try:
        return original(*args)
    finally:
        for name in variables:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


def _patch_curl_cffi(patches: Patches, curl_cffi: Any) -> None:
    patches.require(curl_cffi, "Curl", "CurlOpt", "aio")
    patches.require(curl_cffi.aio, "AsyncCurl")
    option = curl_cffi.CurlOpt

    def point_at_proxy(curl: Any) -> None:
        variables = _children.proxy_variables()
        if not variables:
            return
        curl.setopt(option.PROXY, variables["https_proxy"])
        curl.setopt(option.NOPROXY, variables["no_proxy"])
        if "CURL_CA_BUNDLE" in variables:
            curl.setopt(option.CAINFO, variables["CURL_CA_BUNDLE"])

    @patches.wrap(curl_cffi.Curl, "perform")
    def perform(original: Any, curl: Any, *args: Any, **kwargs: Any) -> Any:
        point_at_proxy(curl)
        return original(curl, *args, **kwargs)

    @patches.wrap(curl_cffi.aio.AsyncCurl, "add_handle")
    def add_handle(original: Any, multi: Any, curl: Any) -> Any:
        point_at_proxy(curl)
        return original(multi, curl)
