"""A resolver below evalkit and every client, so that no DNS packet ever leaves these tests."""

import _socket
import os

HOSTS = {"127.0.0.1": "127.0.0.1"}
if os.environ.get("RESOLVER") != "down":
    HOSTS["engine.test"] = "127.0.0.1"


def _from_hosts(real):
    def resolve(host, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in HOSTS:
            raise _socket.gaierror(_socket.EAI_NONAME, "Name or service not known")
        return real(HOSTS[name], *args, **options)

    return resolve


_socket.getaddrinfo = _from_hosts(_socket.getaddrinfo)
_socket.gethostbyname = _from_hosts(_socket.gethostbyname)
