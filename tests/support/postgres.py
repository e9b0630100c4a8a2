"""A real PostgreSQL on loopback, with a password, TLS, a Unix socket and, where it is installed, pgvector."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

USER = "shop"
PASSWORD = "kT9vQx27LmZp4Rw8"
DATABASE = "postgres"

_START_SECONDS = 60
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "fsync": "off",
    "shared_buffers": "4MB",
    "autovacuum": "off",
    "jit": "off",
    "timezone": "UTC",
    "ssl": "on",
}


def _find_programs():
    """Return the folder of the first installation that has pgvector, or else of the first of all."""
    folders = [*map(Path, os.get_exec_path()), *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    found = [(folder / "initdb").resolve().parent for folder in folders if os.path.exists(folder / "initdb")]
    return next(filter(_has_pgvector, found), found[0] if found else None)


def _has_pgvector(programs):
    return any(any(programs.parent.glob(f"{folder}/vector.*")) for folder in ("lib", "lib/postgresql"))


PROGRAMS = _find_programs()
needs_postgres = pytest.mark.skipif(PROGRAMS is None, reason="PostgreSQL is not installed")


class Postgres:
    """One server. It can be stopped, and started again on the same port."""

    def __init__(self, folder):
        self.folder = folder  # its Unix socket is here
        self.authority = folder / "authority.pem"  # signed its certificate, which is for localhost
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"postgresql://{USER}:{PASSWORD}@{self.address}/{DATABASE}"
        self._data = folder / "data"
        self._process = None
        self._as_owner = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            self._as_owner["user"] = "nobody"
        self._create()

    def start(self):
        settings = {**_SETTINGS, "port": self.port, "unix_socket_directories": self.folder}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("w") as log:
            command = [PROGRAMS / "postgres", "-D", self._data, *flags]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            assert self._process.poll() is None, (self.folder / "log").read_text()
            assert time.monotonic() < deadline, "PostgreSQL did not start"
            time.sleep(0.02)

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)  # it does not wait for its clients
            self._process.wait()
            self._process = None

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def sql(self, statements, parameters=None):
        """Run statements, and return the rows of the first if it has any."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True, sslmode="disable") as connection:
            cursor = connection.execute(statements, parameters)
            return cursor.fetchall() if cursor.description else None

    def add_pgvector(self):
        """Create the extension, or skip the test where it is not installed."""
        if not self.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            pytest.skip("pgvector is not installed")
        self.sql("CREATE EXTENSION IF NOT EXISTS vector")

    def _create(self):
        import trustme

        password_file = self.folder / "password"
        password_file.write_text(PASSWORD)
        password_file.chmod(0o644)
        flags = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256", "--wal-segsize=1"]
        command = [PROGRAMS / "initdb", *flags, f"--username={USER}", f"--pwfile={password_file}", self._data]
        done = subprocess.run(command, capture_output=True, text=True, **self._as_owner)
        assert done.returncode == 0, done.stdout + done.stderr

        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        certificate = authority.issue_cert("localhost", "127.0.0.1")
        for name, pem in ("crt", certificate.cert_chain_pems[0]), ("key", certificate.private_key_pem):
            path = self._data / f"server.{name}"
            pem.write_to_path(path)
            path.chmod(0o600)
            shutil.chown(path, self._data.stat().st_uid)

    def _is_ready(self):
        try:
            return "ready" in (self._data / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False


@contextmanager
def running_postgres():
    """Yield a new server, or skip the test where PostgreSQL is not installed."""
    if PROGRAMS is None:
        pytest.skip("PostgreSQL is not installed")
    # Not pytest's folder: another user may not enter it, and it is too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
