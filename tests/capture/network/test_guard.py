"""Every attempt here is aimed at the test's own loopback server, which is still listening at replay."""

from support.scenarios import answer, write_scenarios
from support.server import Server

PROGRAM = """
import _socket, http.server, multiprocessing, os, socket, threading, urllib.request, requests
PORT = int(os.environ["PORT"])
URL = f"http://127.0.0.1:{PORT}"
CHANGED = False

def quietly(action):
    requests.get(URL)
    try:
        CHANGED and action()
    except Exception:
        pass
    return "fine"

def raw_socket():
    return quietly(lambda: socket.create_connection(("127.0.0.1", PORT)))

def native_socket():
    return quietly(lambda: _socket.socket().connect(("127.0.0.1", PORT)))

def datagram():
    return quietly(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", PORT)))

def in_a_fork():
    def fork():
        process = multiprocessing.get_context("fork").Process(target=socket.create_connection, args=(("127.0.0.1", PORT),))
        process.start()
        process.join()
    return quietly(fork)

def new_path():
    return quietly(lambda: requests.get(URL + "/new"))

def new_word():
    return requests.post(URL, json={"prompt": "answer " + ("slowly" if CHANGED else "briefly")}).json()["body"]

def from_a_cache():
    return "fine" if CHANGED else quietly(None)

def own_server():
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    return requests.get(f"http://127.0.0.1:{server.server_port}").status_code

def allowed():
    return requests.get(os.environ["ALLOWED"]).json()
"""


def test_nothing_gets_out_and_nothing_is_hidden(project):
    escapes = ["raw_socket", "native_socket", "datagram", "in_a_fork"]
    counts = iter(range(99))
    with Server({"*": answer}) as server, Server({"/": lambda _: max(next(counts), 1)}) as database:
        names = [*escapes, "new_path", "new_word", "from_a_cache", "own_server", "allowed"]
        write_scenarios(project, PROGRAM, names, f'allow = ["localhost:{database.port}"]')
        env = {"PORT": str(server.port), "ALLOWED": database.url}
        project.evalkit("record", env=env)
        project.edit("app.py", "CHANGED = False", "CHANGED = True")
        before = len(server.requests)
        cases = project.cases("replay", env=env)
        report = project.evalkit("replay", "--check", env=env, status=2).stdout
        assert len(server.requests) == before

    for name in escapes:
        assert (cases[name]["verdict"], cases[name]["calls"]["escaped"]) == ("stale", [server.host]), name
    assert (cases["new_path"]["verdict"], cases["new_path"]["calls"]["not_recorded"]) == (
        "stale",
        [server.host],
    )
    assert (cases["new_word"]["verdict"], cases["new_word"]["calls"]["request_changed"]) == (
        "stale",
        [server.host],
    )
    assert "answer [-briefly-]{+slowly+}" in report
    assert cases["from_a_cache"]["verdict"] == "stale"
    assert (cases["own_server"]["verdict"], cases["own_server"]["output"]) == ("new", 501)
    assert (cases["allowed"]["verdict"], cases["allowed"]["output"]) == ("new", 2)
    assert f"localhost:{database.port}" in report
