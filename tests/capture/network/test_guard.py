"""Every attempt here is aimed at the test's own loopback server, which is still listening at replay."""

from pathlib import Path

from support.scenarios import answer, write_scenarios
from support.server import Server

PROGRAM = (Path(__file__).with_name("programs") / "escapes.py").read_text(encoding="utf-8")


def test_nothing_gets_out_and_nothing_is_hidden(project):
    escapes = ["raw_socket", "native_socket", "datagram", "in_a_fork"]
    with Server({"*": answer}) as server, Server({"/": lambda _: 1}) as database:
        names = [*escapes, "new_path", "new_word", "from_a_cache", "own_server", "allowed"]
        write_scenarios(project, PROGRAM, names, f'allow = ["localhost:{database.port}"]')
        env = {"PORT": str(server.port), "ALLOWED": database.url}
        project.evalkit("record", env=env)
        project.edit("app.py", "CHANGED = False", "CHANGED = True")
        database.routes["/"] = lambda _: 2
        before = len(server.requests)
        cases = project.cases("replay", env=env)
        report = project.evalkit("replay", "--check", env=env, status=2).stdout
        assert len(server.requests) == before

    notes = dict.fromkeys(escapes, "escaped") | {"new_path": "not_recorded", "new_word": "request_changed"}
    for name, note in notes.items():
        assert cases[name]["verdict"] == "stale", name
        assert cases[name]["calls"][note] == [server.host], name
    assert "answer [-briefly-]{+slowly+}" in report
    assert cases["from_a_cache"]["verdict"] == "stale"
    assert (cases["own_server"]["verdict"], cases["own_server"]["output"]) == ("new", 501)
    assert (cases["allowed"]["verdict"], cases["allowed"]["output"]) == ("new", 2)
    assert f"localhost:{database.port}" in report
