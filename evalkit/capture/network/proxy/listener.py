"""The proxy's port, and the variables that send a child there. It opens only for a case that needs it."""

import os
import socket
from _thread import start_new_thread
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.network import allowed
from evalkit.model import Suite

INSTALL = 'pip install "evalkit-replay[proxy]", with the path or git URL that you installed evalkit from'
HAS_EXTRA = bool(find_spec("h11") and find_spec("trustme"))

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class Proxy:
    def __init__(self, suite: Suite, folder: Path) -> None:
        self.folder, self.token = folder, os.urandom(16).hex()
        self.engines = {
            f"/{os.urandom(16).hex()}": each for each in suite.engines.values() if each.base_url_env
        }
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=512)
        allowed.listening.discard(self.socket)  # ours, not the target's
        allowed.proxy_port = self.socket.getsockname()[1]
        address = f"127.0.0.1:{allowed.proxy_port}"
        self.url = f"http://{address}"
        self.environment = {
            **dict.fromkeys(_both_cases(*_PROXY_VARIABLES), f"http://evalkit:{self.token}@{address}"),
            **dict.fromkeys(_both_cases("no_proxy"), ",".join(suite.allow)),
            **{str(each.base_url_env): self.url + prefix for prefix, each in self.engines.items()},
            "NODE_USE_ENV_PROXY": "1",
        }
        if HAS_EXTRA:
            from urllib.request import getproxies_environment

            from evalkit.capture.network.proxy import authority

            self._onward = getproxies_environment()
            # A client takes 50 ms to load the system's certificates, and a plain replay needs none of them.
            self.trusted = authority.trusted_files() if session.current().live or suite.allow else ()
            self.environment |= dict.fromkeys(
                authority.TRUST_VARIABLES, str(authority.bundle(folder, self.trusted))
            )
        start_new_thread(self._accept, ())  # not a `Thread`: these run on the real clock, as their clients do

    def onward(self, url: Any) -> Any:
        """The user's own proxy for this URL, if any."""
        from urllib import request

        proxy = self._onward.get(url.scheme)
        if not proxy or request.proxy_bypass_environment(url.netloc, self._onward):  # type: ignore[attr-defined]
            return None
        return urlsplit(proxy if "//" in proxy else f"//{proxy}")

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # which ends `accept`
        self.socket.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                start_new_thread(self._serve, (self.socket.accept()[0],))

    def _serve(self, client: socket.socket) -> None:
        task_ids.current.set(task_ids.TaskState("proxy"))
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if HAS_EXTRA:
            from evalkit.capture.network.proxy.relay import Relay

            Relay(self, client).serve()
        else:
            session.current().escaped("a child process or native client", f"to record it, run: {INSTALL}")
            client.close()


def _both_cases(*names: str) -> list[str]:
    return [*names, *map(str.upper, names)]
