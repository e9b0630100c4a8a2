"""A live login is no weaker than the driver's own."""

import socket
import ssl
import threading
from contextlib import suppress

import pytest

from evalkit.capture.clients.postgres import conninfo, wire
from evalkit.capture.clients.postgres.login import Login
from evalkit.capture.clients.postgres.pump import wait_for
from evalkit.capture.clients.postgres.upstream import Upstream

OK, PLAIN, MD5, SASL, CONTINUE, FINAL = map(wire.int32, (0, 3, 5, 10, 11, 12))


def server_with(**options):
    [server] = conninfo.servers_of({"host": "127.0.0.1", "user": "shop", "password": "tea", **options})
    return server


def log_in(server):
    upstream = Upstream(server)
    try:
        work = upstream.open([])
        for step in work:
            wait_for(step)
    finally:
        upstream.close()


@pytest.mark.parametrize("has_proved", [False, True])
@pytest.mark.parametrize("demand", [OK, PLAIN, MD5 + b"salt", FINAL, FINAL + b"v=AAAA", CONTINUE + b"r=x"])
def test_scram_ends_only_with_the_servers_signature(demand, has_proved):
    login = Login("shop", server_with(channel_binding="require").security, b"certificate")
    nonce = login.reply(SASL + b"SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0").rpartition(b"r=")[2]
    if has_proved:
        assert b",p=" in login.reply(CONTINUE + b"r=" + nonce + b"more,s=c2FsdA==,i=1")
    with pytest.raises(OSError, match=r"out of order|signature|malformed"):
        login.reply(demand)
    assert not login.is_done


def test_binding_needs_the_very_mechanism():
    login = Login("shop", server_with(channel_binding="require").security, b"certificate")
    with pytest.raises(OSError, match="channel binding is required"):
        login.reply(SASL + b"SCRAM-SHA-256-PLUS2\0SCRAM-SHA-256\0\0")


def test_a_server_cannot_skip_the_login():
    def greet():
        with listener.accept()[0] as client, suppress(OSError):
            client.recv(1000)
            client.sendall(wire.pack(wire.Message(wire.READY, b"I")))
            client.recv(1000)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, daemon=True).start()
        port = str(listener.getsockname()[1])
        with pytest.raises(OSError, match="expected authentication request"):
            log_in(server_with(port=port, sslmode="disable", require_auth="scram-sha-256"))


@pytest.mark.parametrize(
    "options",
    [
        {"sslmode": "verify_full"},
        {"channel_binding": "required"},
        {"require_auth": "!pasword"},
        {"require_auth": "!md5,password"},
        {"sslrootcert": "system", "sslmode": "prefer"},
        {"sslnegotiation": "direct"},
        {"ssl_min_protocol_version": "1.3"},
    ],
)
def test_options_that_libpq_rejects_are_left_to_it(options):
    assert conninfo.servers_of({"host": "127.0.0.1", **options}) == []


@pytest.mark.parametrize("option", ["gssencmode", "sslcertmode", "requirepeer"])
def test_a_demand_that_is_not_honoured_is_refused(option, tmp_path):
    with pytest.raises(NotImplementedError, match=option):
        log_in(server_with(host=str(tmp_path), **{option: "require"}))


def test_demands_on_tls_are_honoured(tmp_path):
    security = server_with(
        ssl_min_protocol_version="tlsv1.3", sslcrldir=str(tmp_path), requiressl="1"
    ).security
    context = security.tls_context()
    assert security.sslmode == "require"
    assert context.minimum_version is ssl.TLSVersion.TLSv1_3
    assert context.verify_flags & ssl.VERIFY_CRL_CHECK_CHAIN


@pytest.mark.parametrize(("mode", "password"), [(0o600, "tea"), (0o644, None)])
def test_a_password_file_that_others_can_read_is_ignored(tmp_path, mode, password):
    (tmp_path / "pgpass").write_text("*:*:*:shop:tea\n")
    (tmp_path / "pgpass").chmod(mode)
    assert server_with(password="", passfile=str(tmp_path / "pgpass")).security.password() == password
