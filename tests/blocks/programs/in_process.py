"""Tests of `use_cassette`, run by test_use_cassette.py in a pytest of their own, since they patch it."""
# ruff: noqa: SIM117

import asyncio
import http.client
import os
import socket
import struct
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import httpx
import pytest
import requests
from support.server import Response, Server

import evalkit
from evalkit import CassetteMismatch, EvalkitError
from evalkit.cassette import store, writer

KEY = "sk-" + "Zq8vN3xT7bLw2RkD9fHs5JmC"


@pytest.fixture
def server():
    routes = {
        "*": lambda request: {"path": request.target},
        "/slow": lambda request: request.wait(float(request.query["s"])) or request.query["s"],
        "/echo": lambda request: {"seen": request.headers["Authorization"]},
    }
    with Server(routes) as running:
        yield running


@pytest.fixture
def path(tmp_path):
    return tmp_path / "one.yaml"


@pytest.fixture
def use(path, server):
    """The server is in this process, so it must be named as an engine to be recorded."""
    return partial(evalkit.use_cassette, path, engines={"api": server.url})


def both(use, server, work):
    """Record and replay, and return the result, which must be the same and come from the cassette."""
    with use("all"):
        live = work()
    server.requests.clear()
    with use() as cassette:
        assert work() == live
    assert server.requests == cassette.unplayed == []
    return live


def test_clients_that_are_older_than_the_block_and_outlive_it(use, server):
    session, client = requests.Session(), httpx.Client(verify=False)
    bare = http.client.HTTPConnection(server.host)

    def work():
        bare.request("GET", "/bare")
        url = f"{server.url}/a"
        return bare.getresponse().read(), session.get(url).text, client.get(url).text

    with session, client:
        before = work()
        assert both(use, server, work) == before
        assert work() == before
        assert len(server.requests) == 3
        with use():
            assert work() == before
        assert len(server.requests) == 3
    bare.close()


def test_a_client_that_is_imported_in_the_block(use, server):
    assert "aiohttp" not in sys.modules

    async def get():
        import aiohttp

        async with aiohttp.ClientSession() as session, session.get(f"{server.url}/late") as response:
            return await response.json()

    assert both(use, server, lambda: asyncio.run(get())) == {"path": "/late"}
    assert asyncio.run(get()) == {"path": "/late"}
    assert len(server.requests) == 1


def snapshot():
    found = {}
    for name, module in list(sys.modules.items()):
        if not name.startswith(("evalkit", "_pytest", "__main__")):
            for key, value in list(getattr(module, "__dict__", {}).items()):
                if isinstance(value, type):
                    found |= {(value, each): item for each, item in vars(value).items() if callable(item)}
                if callable(value):
                    found[name, key] = value
    return found


@pytest.mark.parametrize("record", ["none", "all"])
def test_every_patch_is_undone(use, server, record):
    def work():
        requests.get(server.url)
        with socket.create_connection(("127.0.0.1", server.port)) as raw:
            raw.sendall(b"GET /raw HTTP/1.1\r\nConnection: close\r\n\r\n")
            return b"".join(iter(partial(raw.recv, 999), b""))[-16:]

    both(use, server, work)
    before, variables, finders = snapshot(), dict(os.environ), list(sys.meta_path)
    with pytest.raises(ZeroDivisionError), use(record):
        work()
        assert (time.time, time.sleep, threading.Lock) == tuple(
            before[key] for key in (("time", "time"), ("time", "sleep"), ("threading", "Lock"))
        )
        assert socket.getaddrinfo is not before["socket", "getaddrinfo"]
        raise ZeroDivisionError
    after = snapshot()
    assert [key for key in before if after.get(key) is not before[key]] == []
    assert [key for key in after.keys() - before.keys() if key[0] in {owner for owner, _ in before}] == []
    assert (dict(os.environ), sys.meta_path) == (variables, finders)


def test_a_swallowed_miss_fails_with_the_diff(use, server):
    both(use, server, lambda: requests.post(f"{server.url}/s", json={"q": "tea", "n": 1}).text)
    with pytest.raises(CassetteMismatch) as caught, use():
        requests.post(f"{server.url}/s", json={"q": "tea", "n": 2})
        with suppress(Exception):
            requests.get(f"{server.url}/new")
    assert "~ body.n: 1 → 2" in str(caught.value)
    assert f"GET {server.url}/new" in str(caught.value)
    assert server.requests == []
    with use(ignore_request=["n"]):
        requests.post(f"{server.url}/s", json={"q": "tea", "n": 2})


def test_nothing_is_recorded_or_reached_unasked(use, server, path):
    program = f"import urllib.request as u; u.urlopen({server.url!r})"
    with pytest.raises(CassetteMismatch, match="there is no cassette"), use():
        for attempt in (
            lambda: urllib.request.urlopen(server.url),
            lambda: socket.create_connection(("127.0.0.1", server.port)),
            lambda: subprocess.run([sys.executable, "-Sc", program], check=True, capture_output=True),
        ):
            with pytest.raises((OSError, subprocess.CalledProcessError)):
                attempt().sendall(b"PING\r\n")
    assert (server.requests, path.exists()) == ([], False)


def test_latencies_and_time_outs_are_not_waited_out(use, server):
    def work():
        with pytest.raises(requests.ReadTimeout):
            requests.get(f"{server.url}/slow?s=9", timeout=0.1)
        with pytest.raises(httpx.ReadTimeout):
            httpx.get(f"{server.url}/slow?s=8", timeout=0.1, verify=False)
        return requests.get(f"{server.url}/slow?s=0.1").text

    both(use, server, work)
    with mock.patch("time.sleep") as sleep, use():
        work()
    sleep.assert_not_called()
    with pytest.raises(CassetteMismatch, match="now waits longer"), use(), suppress(OSError):
        requests.get(f"{server.url}/slow?s=9", timeout=0.3)


def test_threads_and_tasks_finish_in_their_recorded_order(use, server):
    urls = [f"{server.url}/slow?s={seconds}" for seconds in (0.4, 0)]

    async def tasks():
        async with httpx.AsyncClient(verify=False) as client:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.get(f"{server.url}/slow?s=9"), 0.1)
            done = asyncio.as_completed([asyncio.create_task(client.get(url)) for url in urls])
            return [(await each).text for each in done]

    def threads():
        done = as_completed([pool.submit(requests.get, url) for url in urls])
        return sorted(each.result().text for each in done)

    with ThreadPoolExecutor(2) as pool:
        pool.submit(int).result()  # its first thread is older than the block
        assert both(use, server, lambda: (asyncio.run(tasks()), threads())) == (["0", "0.4"], ["0", "0.4"])


def test_decorators(use, server):
    async def get(url):
        async with httpx.AsyncClient(verify=False) as client:
            return (await client.get(url)).text

    def pages(url):
        yield requests.get(url).text

    async def block():
        async with use():
            return await get(server.url)

    live = asyncio.run(use("all")(get)(server.url))
    assert asyncio.run(use()(get)(server.url)) == asyncio.run(block()) == live
    live = use("all")(lambda: requests.get(server.url).text)()
    assert list(use()(pages)(server.url)) == [live]
    assert len(server.requests) == 2


def test_the_tests_own_servers_stay_live(server, path):
    with evalkit.use_cassette(path), Server({"/": lambda _: "inner"}) as inner:
        assert requests.get(inner.url).text == "inner"
        assert requests.get(f"{server.url}/older").json() == {"path": "/older"}


def test_an_app_under_a_test_client_has_its_calls_recorded(use, server):
    def app(environ, start):
        start("200 OK", [])
        return [requests.get(f"{server.url}/upstream").content]

    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://testserver") as client:
        assert both(use, server, lambda: client.get("/").json()) == {"path": "/upstream"}


def test_nesting_is_refused_and_the_outer_block_goes_on(use, server, tmp_path):
    def work():
        with pytest.raises(EvalkitError, match=r"two\.yaml cannot be used while .*one\.yaml"):
            evalkit.use_cassette(tmp_path / "two.yaml").open()
        return requests.get(server.url).text

    both(use, server, work)


@pytest.mark.parametrize("here", [None, "dummy", "sk-" + "Another7Key4Of9This2Machine", KEY])
@pytest.mark.parametrize("is_early", [False, True])
def test_keys(use, server, path, monkeypatch, here, is_early):
    def client():
        return partial(requests.get, headers={"Authorization": f"Bearer {os.getenv('SHOP_API_KEY')}"})

    def run(record):
        early = client()
        with use(record):
            return (early if is_early else client())(f"{server.url}/echo").status_code

    monkeypatch.setenv("SHOP_API_KEY", KEY)
    monkeypatch.setenv("UNUSED_API_KEY", KEY[::-1])
    run("all")
    assert KEY[3:] not in path.read_text() and "UNUSED" not in path.read_text()
    assert "__SECRET_SHOP_API_KEY__" in path.read_text()
    monkeypatch.setenv("SHOP_API_KEY", here) if here else monkeypatch.delenv("SHOP_API_KEY")
    assert run("none") == 200
    assert os.getenv("SHOP_API_KEY") == here
    if here == KEY:
        run("missing")
        with pytest.raises(CassetteMismatch, match="authorization"), use():
            requests.get(f"{server.url}/echo", headers={"Authorization": "Bearer wrong"})
    assert len(server.requests) == 1


def test_a_key_is_neither_shown_nor_stored(use, server, path, monkeypatch):
    import gzip

    monkeypatch.setenv("OTHER_TOKEN", KEY[3:])
    with pytest.raises(CassetteMismatch) as caught, use(), suppress(OSError):
        requests.get(f"{server.url}/x/{KEY[3:]}")
    assert KEY[3:] not in str(caught.value)
    server.routes["/zip"] = lambda _: gzip.compress(KEY[3:].encode())
    with pytest.raises(EvalkitError, match="OTHER_TOKEN"), use("all"):
        requests.get(f"{server.url}/zip")
    assert not path.exists()


def test_a_failure_or_an_outage_replaces_no_cassette(use, server, path):
    both(use, server, lambda: requests.get(server.url).text)
    good = path.read_text()
    with use("all"):
        requests.get(server.url)
    assert path.read_text() == good
    with pytest.raises(ZeroDivisionError), use("all"):
        requests.get(f"{server.url}/other")
        raise ZeroDivisionError
    server.routes["*"] = lambda _: Response("down", 503)
    with pytest.raises(EvalkitError, match=r"was kept as it is.*503"), use("all"):
        requests.get(server.url)
    assert path.read_text() == good


def test_missing_sends_only_what_is_new_or_may_have_changed(use, server):
    def run(record, *steps):
        server.requests.clear()
        with use(record, allow_unplayed=True) as cassette:
            for step in steps:
                requests.request(step.split()[0], server.url + step.split()[1])
        assert len(cassette.requests) == len(steps)
        return [f"{request.method} {request.path}" for request in server.requests]

    assert run("missing", "GET /a") == ["GET /a"]
    assert run("missing", "GET /a", "GET /b") == ["GET /b"]
    assert run("missing", "GET /a", "PUT /b", "GET /b") == ["PUT /b", "GET /b"]
    assert run("missing", "GET /a", "PUT /b", "GET /b") == []
    assert run("none", "PUT /b", "GET /b") == []
    with pytest.raises(CassetteMismatch, match="recorded after PUT"):
        run("none", "GET /b", "PUT /b")
    with pytest.raises(CassetteMismatch, match="no longer sent"):
        run("none", "GET /a", "GET /b")
    with use(allow_unplayed=True) as cassette:
        requests.get(f"{server.url}/a")
    assert [request.method for request in cassette.unplayed] == ["PUT", "GET"]
    assert run("missing", "GET /a", "GET /b") == ["GET /b"]


def test_a_cassette_of_vcrpy_is_converted_by_the_command_in_the_message(server, tmp_path, monkeypatch):
    from evalkit.cli.main import main

    monkeypatch.chdir(tmp_path)
    Path("old.yaml").write_text(
        f"""interactions:
- request: {{method: GET, uri: "{server.url}/v?q=1", body: null, headers: {{Authorization: [Bearer {KEY}]}}}}
  response: {{status: {{code: 200, message: OK}}, headers: {{}}, body: {{string: from vcrpy}}}}
version: 1
"""
    )
    with pytest.raises(EvalkitError) as caught:
        evalkit.use_cassette("old.yaml", "all").open()
    assert main(str(caught.value).partition("run: evalkit ")[2].split()) == 0
    with evalkit.use_cassette("old.yaml"):
        assert requests.get(f"{server.url}/v?q=1").text == "from vcrpy"
    assert KEY not in Path("old.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"record": "once"}, 'must be "none", "missing" or "all"'),
        ({"match_on": ["uri"]}, "no setting `match_on`"),
        ({"allow": "localhost"}, "allow"),
    ],
)
def test_bad_arguments(path, arguments, said):
    with pytest.raises(EvalkitError, match=said):
        evalkit.use_cassette(path, **arguments)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a second loopback address")
def test_an_older_socket_to_another_host_sends_nothing(path):
    with socket.create_server(("127.0.0.2", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as older:
            with pytest.raises(CassetteMismatch, match="outside a cassette"), evalkit.use_cassette(path):
                with suppress(OSError):
                    older.sendall(b"blocked")
            with evalkit.use_cassette(path, allow=["127.0.0.2"]):
                older.sendall(b"allowed")
        with listener.accept()[0] as accepted:
            assert accepted.recv(99) == b"allowed"


@pytest.mark.parametrize("method", ["PUT", "GET"])
def test_a_lost_call_fails_unless_the_test_has_failed_anyway(use, server, method):
    with use("all"):
        requests.get(server.url)
        requests.request(method, f"{server.url}/last")
    with pytest.raises(CassetteMismatch, match=rf"not made:\n.*{method} .*/last"), use():
        requests.get(server.url)
    with pytest.raises(CassetteMismatch, match="/last"), suppress(KeyError), use():
        raise KeyError
    with pytest.raises(AssertionError, match=r"^its own$"), use():
        raise AssertionError("its own")


@pytest.mark.parametrize(
    ("here", "recorded", "sent"),
    [
        (None, "{}", "Bearer "),
        (None, "{}", "Two words"),
        (None, "Bearer {}", "Bearer "),
        (None, "Bearer {}", "Token None"),
        (None, "Bearer {}", "Bearer Bearer None"),
        ("dummy", "Bearer {}", "Bearer None"),
        ("dummy", "Bearer {}", "Bearer dumm"),
    ],
)
def test_a_lacking_key_does_not_excuse_a_wrong_credential(use, server, monkeypatch, here, recorded, sent):
    def run(record, credential):
        with use(record):
            requests.get(server.url, headers={"Authorization": credential})

    monkeypatch.setenv("SHOP_API_KEY", KEY)
    run("all", recorded.format(KEY))
    monkeypatch.setenv("SHOP_API_KEY", here) if here else monkeypatch.delenv("SHOP_API_KEY")
    run("none", recorded.format(here))
    with pytest.raises(CassetteMismatch, match="authorization"):
        run("none", sent)


@pytest.mark.parametrize("way", ["wait_for", "total", "sock_read"])
def test_an_event_loops_time_outs_see_the_latencies_and_take_no_time(use, server, path, way):
    import aiohttp

    async def outcome(limit, *seconds):
        timeout = aiohttp.ClientTimeout(**{} if way == "wait_for" else {way: limit})

        async def get(each):
            async with aiohttp.request("GET", f"{server.url}/slow?s={each}", timeout=timeout) as response:
                return await response.text()

        try:
            return await asyncio.wait_for(
                asyncio.gather(*map(get, seconds)), None if way != "wait_for" else limit
            )
        except TimeoutError:
            return "late"

    def run(tight, short):
        return asyncio.run(outcome(tight, 0.01, 0.02)), asyncio.run(outcome(short, 9))

    with use("all"):
        assert run(9, 0.1) == (["0.01", "0.02"], "late")
    cassette = store.load(path)
    slowly = [
        call._replace(
            timing=call.timing._replace(silence=30_000)
            if call.failure
            else call.timing._replace(latency=20_000)
        )
        for call in cassette.calls
    ]
    path.write_text(writer.dump(cassette._replace(calls=tuple(slowly))))
    began = time.monotonic()
    with mock.patch("threading.active_count", return_value=1):  # the server's threads do nothing now
        with use():
            assert run(25, 29) == (["0.01", "0.02"], "late")
        with use():
            assert run(15, 29) == ("late", "late")
    assert time.monotonic() - began < 10


def test_a_loop_that_outlives_the_block_gets_its_time_back(use, server, path):
    async def get():
        async with httpx.AsyncClient(verify=False, timeout=60) as client:
            await client.get(server.url)

    async def replay():
        loop = asyncio.get_running_loop()
        with use():
            await get()
            assert loop.time() > time.monotonic() + 15
            timer = loop.call_later(1, int)
        assert timer.when() - 1 <= loop.time() <= time.monotonic()

    asyncio.run(use("all")(get)())
    cassette = store.load(path)
    [call] = cassette.calls
    slow = call._replace(timing=call.timing._replace(latency=20_000))
    path.write_text(writer.dump(cassette._replace(calls=(slow,))))
    asyncio.run(replay())


@pytest.mark.skipif(sys.platform != "linux", reason="it has Linux's struct sockaddr_in")
@pytest.mark.parametrize("who", ["native", "child"])
def test_a_connection_below_python_is_noticed(use, server, who):
    import ctypes

    libc = ctypes.CDLL(None)
    address = struct.pack("H", socket.AF_INET) + struct.pack("!H4B8x", server.port, 127, 0, 0, 1)
    program = (
        f"import _socket as s, time; c = s.socket(); c.connect(('127.0.0.1', {server.port})); time.sleep(.3)"
    )

    def connect():
        if who == "child":
            subprocess.run([sys.executable, "-Sc", program], check=True)
            return
        descriptor = libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0)
        assert libc.connect(descriptor, address, len(address)) == 0
        time.sleep(0.3)
        os.close(descriptor)

    with pytest.raises(CassetteMismatch, match=f"{server.port}.*around the cassette"), use():
        connect()
    with use(allow=[server.host]):
        connect()
    with use(engines={}):  # the server is now the test's own
        connect()


def by_result(get, limit):
    with ThreadPoolExecutor() as pool:
        return pool.submit(get, "/late").result(limit)


def after_another(get, limit):
    with ThreadPoolExecutor() as pool:
        first, second = pool.submit(get, "/soon"), pool.submit(get, "/late")
        first.result()
        return second.result(limit)


def by_join(get, limit):
    thread = threading.Thread(target=get, args=["/late"])
    thread.start()
    thread.join(limit)
    is_late = thread.is_alive()
    thread.join()
    if is_late:
        raise TimeoutError


def by_loop(get, limit):
    async def main():
        return await asyncio.wait_for(asyncio.to_thread(get, "/late"), limit)

    return asyncio.run(main())


@pytest.mark.parametrize("wait", [by_result, after_another, by_join, by_loop])
def test_a_deadline_that_another_thread_keeps_sees_the_latency(use, server, path, wait):
    def get(end):
        return requests.get(server.url + end).text

    with use("all"):
        wait(get, 60)
    cassette = store.load(path)

    def take(seconds):
        def timed(call):
            is_late = "/late" in call.request.url
            timing = call.timing._replace(latency=seconds * 1000 if is_late else 100, order=1 + is_late)
            return call._replace(timing=timing._replace(start=0.0))

        path.write_text(writer.dump(cassette._replace(calls=tuple(map(timed, cassette.calls)))))

    take(1)
    with use(), pytest.raises(TimeoutError):
        wait(get, 0.3)
    take(30)
    began = time.monotonic()
    for limit in None, 60:
        with use():
            wait(get, limit)
    assert time.monotonic() - began < 15


def test_vcrpy_still_works_after_a_block(use, server, tmp_path):
    import vcr

    both(use, server, lambda: requests.get(server.url).json())
    with vcr.use_cassette(tmp_path / "vcr.yaml"):
        assert requests.get(f"{server.url}/v").json() == {"path": "/v"}
