"""Which addresses the `allow` setting covers."""

from pathlib import Path

import pytest

from evalkit.capture.network.allowed import Allowed


@pytest.mark.parametrize(
    ("entry", "path", "is_allowed"),
    [
        ("localhost:5432", "/run/postgresql/.s.PGSQL.5432", True),
        ("127.0.0.1:5432", "/tmp/.s.PGSQL.5432", True),
        ("localhost", "/tmp/.s.PGSQL.5433", True),
        ("localhost:5432", "/tmp/.s.PGSQL.5433", False),
        ("db.test:5432", "/tmp/.s.PGSQL.5432", False),
        ("localhost", "/run/other.sock", False),
        ("/run/other.sock", "/run/other.sock", True),
    ],
)
def test_a_local_port_covers_the_unix_socket_that_postgresql_names_after_it(entry, path, is_allowed):
    services = Allowed([entry], Path("/sandbox"))
    assert services.address(path) == services.real_path(path) == is_allowed
