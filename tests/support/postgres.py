"""The examples' PostgreSQL on a free port, with TLS and, where it is installed, pgvector."""

import shutil
import socket
from contextlib import contextmanager

import pytest

from examples.databases import postgres
from examples.databases.postgres import DATABASE as DATABASE
from examples.databases.postgres import PROGRAMS

USER = "shop"
PASSWORD = "kT9vQx27LmZp4Rw8"

needs_postgres = pytest.mark.skipif(PROGRAMS is None, reason="PostgreSQL is not installed")


class Postgres(postgres.Postgres):
    """One server. Its Unix socket is in `folder`."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            super().__init__(free.getsockname()[1], USER, PASSWORD)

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

    def create(self):
        import trustme

        super().create()
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write("ssl = on\n")
        self.authority = self.folder / "authority.pem"  # signed its certificate, which is for localhost
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        certificate = authority.issue_cert("localhost", "127.0.0.1")
        for name, pem in ("crt", certificate.cert_chain_pems[0]), ("key", certificate.private_key_pem):
            path = self.data / f"server.{name}"
            pem.write_to_path(path)
            path.chmod(0o600)
            shutil.chown(path, self.data.stat().st_uid)


@contextmanager
def running_postgres():
    """Yield a new server, or skip the test where PostgreSQL is not installed."""
    if PROGRAMS is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server
