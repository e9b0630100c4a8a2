"""HTTP/1.1 on sockets that no adapter claims. tests/conformance has the outcomes that all clients share."""

import json
import random
import shutil
import socket
import threading
from pathlib import Path

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Server

from evalkit.capture.network.wire.request_reader import NotHttp, RequestReader

PROGRAM = (Path(__file__).with_name("programs") / "on_sockets.py").read_text(encoding="utf-8")


def said(name, body=""):
    return json.dumps({"name": name, "body": body})


@pytest.fixture
def servers(monkeypatch):
    """Three engines, the last of which stops after one answer, and a server that greets as SMTP does."""

    def answer_and_stop(request):
        threading.Timer(0.05, flaky.stop).start()
        return answer(request)

    def greet():
        with greeter.accept()[0] as client:
            client.sendall(b"220 ")
            heard.append(client.recv(100))
            client.sendall(b"250")

    with (
        Server({"/": answer}) as plain,
        Server({"/": answer}, https=True) as secure,
        Server({"/": answer_and_stop}) as flaky,
        socket.create_server(("127.0.0.1", 0)) as greeter,
    ):
        heard = []
        monkeypatch.setenv("PORTS", f"{plain.port} {secure.port} {flaky.port} {greeter.getsockname()[1]}")
        monkeypatch.setenv("CA_FILE", secure.ca_file)
        monkeypatch.setenv("MY_API_KEY", "planted1Aa")
        yield plain, secure, threading.Thread(target=greet, daemon=True), heard


def test_hand_written_clients(project, servers):
    plain, secure, *_ = servers
    outputs = {
        "keep_alive": [said("first"), said("old"), said("last")],
        "until_closed": ["HTTP/1.1 100 Continue\r\n\r\n", said(None, "hi")],
        "with_select": [False, True, said("slow")],
        "in_threads": [said("a"), said("b"), said("c")],
        "through_a_proxy": [said("far"), said("near")],
        "refused_later": [said("last"), "refused"],
    }
    write_scenarios(project, PROGRAM, outputs)
    project.evalkit("record")
    assert "planted" not in project.read("cassettes/s/keep_alive.yaml")
    plain.stop()

    project.edit("app.py", 'WORD = "old"', 'WORD = "new"')
    cases = project.cases("replay")
    assert cases.pop("keep_alive")["calls"]["request_changed"] == [f"localhost:{secure.port}"]
    for name, case in cases.items():
        assert (case["verdict"], case["output"]) == ("new", outputs[name]), name

    project.evalkit("record", "--missing")
    assert [request.query["name"] for request in secure.requests] == ["first", "old", "last", "new"]
    assert secure.requests[-1].headers["Authorization"] == "Bearer planted1Aa"


@pytest.mark.large
def test_trio_and_handshakes_that_time_out(project, servers):
    outputs = {"on_trio": said("trio"), "handshake_times_out": ["TimeoutError", "TimeoutError"]}
    write_scenarios(project, PROGRAM, outputs)
    project.evalkit("record")
    cases = project.cases("replay")
    assert {name: (case["verdict"], case["output"]) for name, case in cases.items()} == {
        name: ("new", output) for name, output in outputs.items()
    }


@pytest.mark.parametrize("name", ["websocket", pytest.param("server_speaks_first", marks=pytest.mark.large)])
def test_another_protocol_runs_live_and_is_escaped(project, servers, name):
    plain, _, greeter, heard = servers
    if name == "server_speaks_first":
        greeter.start()
    write_scenarios(project, PROGRAM, [name])
    report = " ".join(project.evalkit("record", status=2).stdout.split())
    assert "escaped" in report
    assert "`functions`" in report
    assert ("this is a WebSocket" in report) == (name == "websocket")
    assert heard == [b"HELO\r\n"] or plain.requests[0].headers["Upgrade"] == "websocket"


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")
def test_a_websocket_through_the_proxy_is_named(project, servers):
    plain, *_ = servers
    words = ["curl", "-s", "-H", "Connection: Upgrade", "-H", "Upgrade: websocket", plain.url]
    project.write("evalkit.toml", f"[suites.s]\ncommand = {json.dumps(words)}\n")
    project.write("goldens/s/cases.yaml", "- {id: a, input: a}\n")
    assert "this is a WebSocket" in " ".join(project.evalkit("record", status=2).stdout.split())
    assert [request.headers["Connection"] for request in plain.requests] == ["Upgrade"]


def read_all(pieces):
    reader = RequestReader()
    messages = []
    for piece in pieces:
        reader.unread += piece
        while reader.unread and (message := reader.next_request()):
            messages.append(message)
    return messages


def test_requests_are_read_the_same_however_they_are_cut():
    draw = random.Random(0)
    for _ in range(200):
        chunks = [bytes(draw.choices(b"0a\r\n", k=draw.randint(1, 20))) for _ in range(draw.randint(0, 3))]
        body = b"".join(chunks)
        framed = b"".join(b"%x;a=b\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
        trailer = draw.choice([b"", b"Sum: 1\r\n"])
        written = [
            b"POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%b0\r\n%b\r\n" % (framed, trailer),
            b"GET /b HTTP/1.0\r\n\r\n",
            b"PUT /c HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body),
        ]
        data = b"".join(written)
        cuts = sorted(draw.sample(range(len(data)), 12))
        messages = read_all(data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        assert [(each.target, each.body) for each in messages] == [("/a", body), ("/b", b""), ("/c", body)]
        assert [each.raw for each in messages] == written


@pytest.mark.parametrize(
    "data", [b"*1\r\n", b"PING", b"GET key\r\n", b"\0\0\0\x08", b"PRI * HTTP/2.0\r\n\r\n"]
)
def test_other_protocols_are_told_at_once(data):
    with pytest.raises(NotHttp):
        read_all([data])
