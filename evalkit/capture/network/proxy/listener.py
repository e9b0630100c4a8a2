"""The proxy's port, and the variables that send a child there. It opens only for a case that needs it."""

import os
import socket
from _thread import start_new_thread
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.network import allowed
from evalkit.capture.network.proxy.extra import HAS_EXTRA, INSTALL_COMMAND
from evalkit.model import Suite

_TOKEN_BYTES = 16
_BACKLOG = 512


class Proxy:
    """A proxy on a loopback port, which serves only the clients that know one of its random tokens."""

    def __init__(self, suite: Suite, folder: Path) -> None:
        """Start the proxy. `folder` is where it keeps its certificates."""
        self.folder = folder
        self.login = f"evalkit:{_new_token()}"
        # A client that ignores proxy variables reaches each of these engines under a secret path.
        self.engines_by_prefix = {
            f"/{_new_token()}": engine for engine in suite.engines.values() if engine.base_url_env
        }
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG)
        allowed.learned.set_proxy(self._socket)
        self._address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"http://{self._address}"
        self.environment = self._routing_variables(suite)
        if HAS_EXTRA:
            self._prepare_to_relay(suite)
        # Not a `Thread`, so that the proxy runs on the real clock, as its clients do.
        start_new_thread(self._accept_clients, ())

    def user_proxy_for(self, url: SplitResult) -> SplitResult | None:
        """Return the user's own proxy for this URL, if there is one."""
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        proxy = self._user_proxies.get(url.scheme)
        if not proxy or proxy_bypass_environment(url.netloc, self._user_proxies):
            return None
        if "//" not in proxy:
            proxy = f"//{proxy}"
        return urlsplit(proxy)

    def close(self) -> None:
        """Stop taking new clients."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # which ends `accept`
        self._socket.close()

    def _routing_variables(self, suite: Suite) -> dict[str, str]:
        proxy_url = f"http://{self.login}@{self._address}"
        variables = {}
        for name in ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            variables[name] = proxy_url
        variables["EVALKIT_PROXY"] = proxy_url  # for node_preload.cjs, in case the program resets the others
        for name in ("no_proxy", "NO_PROXY"):
            variables[name] = ",".join(suite.allow)
        for prefix, engine in self.engines_by_prefix.items():
            variables[str(engine.base_url_env)] = self.url + prefix
        variables["NODE_USE_ENV_PROXY"] = "1"
        return variables

    def _prepare_to_relay(self, suite: Suite) -> None:
        """Find the user's own proxies and certificates, and have children trust our authority."""
        from urllib.request import getproxies_environment

        from evalkit.capture.network.proxy import authority

        self._user_proxies = getproxies_environment()
        # A client takes 50 ms to load the system's certificates, and a plain replay needs none of them.
        self.trusted_files: tuple[str, ...] = ()
        if session.current().has_real_keys or suite.allow:
            self.trusted_files = authority.find_trusted_files()
        bundle = authority.write_bundle(self.folder, self.trusted_files)
        for name in authority.TRUST_VARIABLES:
            self.environment[name] = str(bundle)

    def _accept_clients(self) -> None:
        with suppress(OSError):
            while True:
                start_new_thread(self._serve, (self._socket.accept()[0],))

    def _serve(self, client: socket.socket) -> None:
        task_ids.current.set(task_ids.TaskState("proxy"))
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if HAS_EXTRA:
            from evalkit.capture.network.proxy.relay import Relay

            Relay(self, client).serve()
        else:
            session.current().escaped(
                "a child process or native client", f"to record it, run: {INSTALL_COMMAND}"
            )
            client.close()


def _new_token() -> str:
    return os.urandom(_TOKEN_BYTES).hex()
