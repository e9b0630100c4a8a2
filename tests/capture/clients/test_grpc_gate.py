"""What the commands make of a program that uses gRPC, and of changes to it."""

import json
import re
import shutil

import pytest
from support.grpc_shop import PROGRAM, serving_shop

pytestmark = pytest.mark.large

APP = """
    import os, queue, time
    import grpc
    from shop import Note, Stub

    channel = grpc.insecure_channel("ADDRESS")
    grpc.channel_ready_future(channel).result(timeout=30)
    stub = Stub(channel)
    IMPORTED_BY = os.getpid()

    def ask(text, delay=0, timeout=30):
        try:
            return stub.Ask(Note(text=text, delay=delay), timeout=timeout).text
        except grpc.RpcError as error:
            return error.code().name

    def chat(text):
        return [note.text for note in stub.Chat(Note(text=word) for word in text.split())]

    def wait_for_each(text):
        outbox = queue.Queue()
        call = stub.Chat(iter(outbox.get, None))
        seen = []
        for word in text.split():
            outbox.put(Note(text=word, delay=0.2))
            seen.append(next(call).text)
        outbox.put(None)
        return seen + list(call)

    def send_at_once(text):
        return [note.text for note in stub.Chat(Note(text=word, delay=0.2) for word in text.split())]

    def run(code):
        return eval(CODE[code])
"""


@pytest.fixture
def shop(project):
    for name in ("shop.py", "server.py"):
        shutil.copy(PROGRAM / name, project.root)
    with serving_shop(project.root) as served:
        yield served


def write(project, address, code, settings=""):
    """Give the suite a case for each expression."""
    app = APP.replace("ADDRESS", address) + f"\n    CODE = {code!r}\n"
    project.pipeline(app, [{"id": name, "input": name} for name in code], settings)


def test_changes_to_the_calls_are_noticed(project, shop):
    before_and_after = {
        "same": ("ask('a')", "ask('a')"),
        "request": ("ask('a') and 1", "ask('b') and 1"),
        "new-call": ("ask('a')", "stub.Reverse.future(b'').exception() and ask('a')"),
        "shorter-deadline": ("ask('a', 0.2)", "ask('a', 0.2, timeout=0.1)"),
        "longer-deadline": ("ask('a', 2, timeout=0.1)", "ask('a', 2, timeout=1)"),
        "earlier-message": ("len(chat('a x') + chat('b y'))", "len(chat('a y') + chat('b x'))"),
        "waits-now": ("send_at_once('a b')", "wait_for_each('a b')"),
        "forks": ("1", "[os.getpid() != IMPORTED_BY, len(os.listdir('/proc/self/task'))]"),
    }
    write(
        project,
        shop.address,
        {name: pair[0] for name, pair in before_and_after.items()},
        'isolation = "worker"',
    )
    project.evalkit("record")
    project.evalkit("accept")
    turns = re.findall(r"method: (OPEN|SEND|CLOSE)", project.read("cassettes/s/earlier-message.yaml"))
    assert turns == ["OPEN", "SEND", "SEND", "CLOSE"] * 2

    write(project, shop.address, {name: pair[1] for name, pair in before_and_after.items()})
    cases = project.cases("check", status=2)
    stale = {name for name, case in cases.items() if case["verdict"] == "stale"}
    assert stale == {"request", "new-call", "longer-deadline", "earlier-message"}
    assert cases["same"]["verdict"] == "same"
    assert cases["shorter-deadline"]["output"] == "DEADLINE_EXCEEDED"
    assert cases["forks"]["output"] == [True, 1]
    assert cases["waits-now"]["calls"]["not_recorded"] == [shop.address]
    assert "went on sending" in json.dumps(cases["waits-now"])


def test_the_other_commands_cope(project, shop, git):
    engines = f'engines = {{shop = "grpc://{shop.address}"}}'
    write(project, shop.address, {"one": "ask('a', 0.3, timeout=0.1)", "two": "chat('a b')"}, engines)
    project.evalkit("record")
    project.evalkit("accept")
    git.commit()
    assert "shop.Shop/Chat" in project.evalkit("show", "two").stdout
    project.evalkit("lint")
    exported = project.evalkit("export", "--vcrpy", "out")
    assert "only HTTP" in exported.stdout + exported.stderr

    write(project, shop.address, {"one": "ask('a', 0.3)", "two": "chat('a c')"}, engines)
    project.evalkit("record", "--missing")
    outputs = {name: case["output"] for name, case in project.cases("replay").items()}
    assert outputs == {"one": "A", "two": ["a", "ac"]}
    assert "shop.Shop/Chat" in project.evalkit("diff", "-v").stdout


def test_faults_have_fitting_codes(project, shop):
    write(project, shop.address, {"one": "ask('a') == 'A' or int(ask('a'))"})
    project.edit("app.py", "grpc.channel_ready_future", "# ")
    project.evalkit("record")
    codes = {
        "timeout": "DEADLINE_EXCEEDED",
        "refused": "UNAVAILABLE",
        "429": "RESOURCE_EXHAUSTED",
        "500": "INTERNAL",
    }
    for fault, code in codes.items():
        assert code in project.evalkit("ablate", "--fault", fault, "--json").stdout


def test_an_outage_keeps_the_cassettes(project):
    shutil.copy(PROGRAM / "shop.py", project.root)
    with serving_shop(project.root) as shop:
        write(
            project, shop.address, {"one": "ask('a')", "two": "stub.Join.future(iter([Note()])).code().name"}
        )
        project.edit("app.py", "grpc.channel_ready_future", "# ")
        project.evalkit("record")
    good = [project.read(f"cassettes/s/{name}.yaml") for name in ("one", "two")]
    done = project.evalkit("record", status=1)
    assert "503" in done.stdout + done.stderr
    assert [project.read(f"cassettes/s/{name}.yaml") for name in ("one", "two")] == good


@pytest.mark.parametrize("way", ["allow", "functions", "drop", "own server"])
def test_calls_that_are_not_recorded(project, shop, way):
    settings = {
        "allow": f'allow = ["{shop.address}"]',
        "functions": 'functions = {"app.ask" = {}, "app.chat" = {}}',
        "drop": f'engines = {{shop = {{url = "grpc://{shop.address}", drop = true}}}}',
    }
    write(project, shop.address, {"one": "[ask('a', 0.05, timeout=5), chat('a b')]"}, settings.get(way, ""))
    if way == "own server":
        start = (
            'from server import new_server\nown = new_server()\nport = own.add_insecure_port("127.0.0.1:0")'
        )
        project.edit("app.py", "channel = ", f"{start}\nown.start()\nchannel = ")
        project.edit("app.py", f'"{shop.address}"', 'f"127.0.0.1:{port}"')
    if way == "functions":
        project.edit("app.py", "grpc.channel_ready_future", "# ")
    project.evalkit("record")
    project.evalkit("accept")
    cassette = project.read("cassettes/s/one.yaml")
    assert "grpc://" not in cassette
    project.write("cassettes/s/one.yaml", re.sub(r'recorded: "\d{4}', 'recorded: "2020', cassette))
    assert project.cases("check")["one"]["output"] == (["", []] if way == "drop" else ["A", ["a", "ab"]])
    if way == "own server":
        project.edit("server.py", "upper()", "lower()")
        assert project.cases("check", status=2)["one"]["output"][0] == "a"
