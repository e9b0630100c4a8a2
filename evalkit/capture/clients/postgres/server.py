"""Where a program wants to connect, and how, in the same terms for every driver."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from evalkit.capture import session
from evalkit.capture.nested_calls import inside_call

if TYPE_CHECKING:
    import ssl


class Security(NamedTuple):
    """What a live connection needs to be let in, and what it demands."""

    password: Callable[[], str | None]
    tls_context: Callable[[], "ssl.SSLContext"]
    given_password: str = ""  # by the program, and not by this machine's password file
    sslmode: str = "prefer"
    is_direct_tls: bool = False
    channel_binding: str = "prefer"
    require_auth: str = ""
    unsupported: str = ""  # a demand that only the driver's own connection can meet


class Server(NamedTuple):
    """One server, and the login to one of its databases."""

    host: str  # or the folder of a Unix socket
    port: int
    user: str  # empty for the user of this machine, which is another one in CI
    database: str  # empty for the user's own
    settings: Mapping[str, str]  # those that are sent with the login
    security: Security
    ip_address: str = ""  # where it is given beside the host's name
    connect_timeout: float | None = None

    @property
    def socket_path(self) -> str | None:
        """The path of its Unix socket, if it is reached by one."""
        is_folder = self.host.startswith(("/", "@"))
        return os.path.join(self.host, f".s.PGSQL.{self.port}") if is_folder else None

    @property
    def url(self) -> str:
        """Its address in a cassette. The folder of a Unix socket differs by machine, so it is left out."""
        host = "localhost" if self.socket_path else self.host
        host = f"[{host}]" if ":" in host else host
        return f"postgresql://{host}:{self.port}/{quote(self.database, errors='surrogateescape')}"

    def is_left_alone(self) -> bool:
        """Say whether a connection that is made now stays the driver's own."""
        current = session.current()
        if inside_call.get() or current.is_forked:
            return True
        if self.socket_path:
            return current.allowed.address(self.socket_path)
        return current.allowed.url(self.url)
