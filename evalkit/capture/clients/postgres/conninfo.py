"""Reads libpq's connection options as it does: with its variables, service file and password file."""

import getpass
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from evalkit.capture.clients.postgres.server import Security, Server

if TYPE_CHECKING:
    import ssl

Options: TypeAlias = Mapping[str, str]

# An option → its variable.
_VARIABLES = {
    name: f"PG{name.upper().replace('_', '')}"
    for name in (
        *(
            "host",
            "hostaddr",
            "port",
            "user",
            "password",
            "passfile",
            "options",
            "client_encoding",
            "service",
        ),
        *("sslmode", "sslnegotiation", "sslcert", "sslkey", "sslrootcert", "sslcrl", "gssencmode"),
        *("sslcrldir", "sslcertmode", "ssl_min_protocol_version", "ssl_max_protocol_version"),
        *("channel_binding", "require_auth", "requirepeer", "requiressl", "datestyle"),
    )
} | {
    "dbname": "PGDATABASE",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "timezone": "PGTZ",
}
_SETTINGS = ("options", "application_name", "client_encoding", "datestyle", "timezone", "replication")
_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")  # builds of libpq differ in their default
_DEFAULT_PORT = "5432"
_READABLE_BY_OTHERS = 0o077

_STRICT_MODES = "require|verify-ca|verify-full"
_METHOD = "(password|md5|gss|sspi|scram-sha-256|oauth|none)"
_TLS_VERSION = r"(?i)(TLSv1(\.[123])?)?"
# The values that libpq takes. A misspelt demand must not pass for no demand.
_VALID = {
    "sslmode": f"disable|allow|prefer|{_STRICT_MODES}",
    "sslnegotiation": "postgres|direct",
    "sslcertmode": "disable|allow|require",
    "gssencmode": "disable|prefer|require",
    "channel_binding": "disable|prefer|require",
    "require_auth": f"({_METHOD}(,{_METHOD})*|!{_METHOD}(,!{_METHOD})*)?",
    "ssl_min_protocol_version": _TLS_VERSION,
    "ssl_max_protocol_version": _TLS_VERSION,
}

# What takes the place of the options that are about the way to a real server.
_FOR_LOCAL_SOCKET = {
    "hostaddr": "",
    "sslmode": "disable",
    "sslnegotiation": "postgres",
    "sslrootcert": "",
    "gssencmode": "disable",
    "channel_binding": "disable",
    "require_auth": "",
    "requirepeer": "",
}


def with_defaults(given: Mapping[str, object]) -> Options:
    """Return the options that a program gave, and those that its service and its variables add."""
    stated = {name: str(value) for name, value in given.items() if value is not None}
    # Looking for each variable in turn would list them all in the cassette, as asked for in vain.
    present = set(os.environ)
    options = {
        name: os.environ[each] for name, each in _VARIABLES.items() if each in present and name not in stated
    }
    service = stated.get("service") or options.get("service")
    return options | (_read_service(service) if service else {}) | stated


def servers_of(options: Options) -> list[Server]:
    """Return the servers to try, in order. There is none where the options are wrong."""
    if not _is_valid(options):
        return []
    hosts, addresses, ports = (options.get(name, "").split(",") for name in ("host", "hostaddr", "port"))
    count = max(len(hosts), len(addresses))
    servers = []
    try:
        timeout = float(options.get("connect_timeout") or 0)
        lists = [each * count if len(each) == 1 else each for each in (hosts, addresses, ports)]
        for host, address, port in zip(*lists, strict=True):
            servers.append(_server(options, host or address, address, int(port or _DEFAULT_PORT), timeout))
    except ValueError:
        return []
    return servers


def for_local_socket(options: Options, folder: str, port: int) -> dict[str, str]:
    """Return the options to change, so that libpq connects to the socket in a folder."""
    changed = {name: value for name, value in _FOR_LOCAL_SOCKET.items() if name in options}
    return changed | {"host": folder, "port": str(port)}


def _is_valid(options: Options) -> bool:
    if options.get("sslrootcert") == "system" and _sslmode(options) != "verify-full":
        return False
    if options.get("sslnegotiation") == "direct" and not re.fullmatch(_STRICT_MODES, _sslmode(options)):
        return False
    return all(re.fullmatch(valid, options[name]) for name, valid in _VALID.items() if name in options)


def _unsupported(options: Options, host: str) -> str:
    if options.get("requirepeer") and host.startswith(("/", "@")):  # libpq ignores it over TCP
        return "requirepeer"
    return next(
        (f"{name}=require" for name in ("gssencmode", "sslcertmode") if options.get(name) == "require"), ""
    )


def _server(options: Options, host: str, address: str, port: int, timeout: float) -> Server:
    if not host:
        in_use = (folder for folder in _SOCKET_FOLDERS if os.path.exists(f"{folder}/.s.PGSQL.{port}"))
        host = next(in_use, _SOCKET_FOLDERS[0])
    user = options.get("user", "")
    database = options.get("dbname") or user
    settings = {name: options[name] for name in _SETTINGS if options.get(name) not in (None, "", "auto")}
    security = Security(
        password=lambda: options.get("password") or _read_password(options, host, port),
        tls_context=partial(_tls_context, options),
        given_password=options.get("password", ""),
        sslmode=_sslmode(options),
        is_direct_tls=options.get("sslnegotiation") == "direct",
        channel_binding=options.get("channel_binding", "prefer"),
        require_auth=options.get("require_auth", ""),
        unsupported=_unsupported(options, host),
    )
    return Server(
        host, port, user, database, settings, security, address, max(timeout, 2) if timeout > 0 else None
    )


def _sslmode(options: Options) -> str:
    if options.get("sslmode"):
        return options["sslmode"]
    if options.get("requiressl", "").startswith("1"):
        return "require"
    return "verify-full" if options.get("sslrootcert") == "system" else "prefer"


def _tls_context(options: Options) -> "ssl.SSLContext":
    import ssl  # a replay is spared it

    def file_of(option: str, default: str) -> str | None:
        path = options.get(option) or os.path.expanduser(f"~/.postgresql/{default}")
        return path if os.path.exists(path) else None

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["postgresql"])
    context.check_hostname = _sslmode(options) == "verify-full"
    if options.get("sslrootcert") == "system":
        context.load_default_certs()
    elif authorities := file_of("sslrootcert", "root.crt"):
        context.load_verify_locations(authorities)
    elif _sslmode(options).startswith("verify"):
        raise OSError("root certificate file does not exist")
    else:
        context.verify_mode = ssl.CERT_NONE
    revoked, folder_of_revoked = file_of("sslcrl", "root.crl"), options.get("sslcrldir") or None
    if revoked or folder_of_revoked:
        context.load_verify_locations(revoked, folder_of_revoked)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    for end in ("min", "max"):
        if version := options.get(f"ssl_{end}_protocol_version"):
            setattr(context, f"{end}imum_version", ssl.TLSVersion["TLSv" + version[4:].replace(".", "_")])
    certificate = file_of("sslcert", "postgresql.crt")
    if certificate and options.get("sslcertmode") != "disable":
        context.load_cert_chain(
            certificate, file_of("sslkey", "postgresql.key"), options.get("sslpassword", "")
        )
    return context


def _read_service(name: str) -> dict[str, str]:
    import configparser

    services = configparser.ConfigParser(interpolation=None, strict=False)
    shared = os.path.join(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf")
    services.read([shared, os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")])
    return dict(services[name]) if name in services else {}


def _read_password(options: Options, host: str, port: int) -> str | None:
    user = options.get("user") or getpass.getuser()
    wanted = (
        "localhost" if host in _SOCKET_FOLDERS else host,
        str(port),
        options.get("dbname") or user,
        user,
    )
    path = Path(options.get("passfile") or "~/.pgpass").expanduser()
    with suppress(OSError):
        if os.name == "posix" and path.stat().st_mode & _READABLE_BY_OTHERS:
            return None
        for line in path.read_text("utf-8").splitlines():
            fields = [re.sub(r"\\(.)", r"\1", field) for field in re.findall(r"(?:\\.|[^:])+", line)]
            if len(fields) > len(wanted) and all(a in (b, "*") for a, b in zip(fields, wanted, strict=False)):
                return fields[len(wanted)]
    return None
