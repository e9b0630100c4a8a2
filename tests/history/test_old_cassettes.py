"""`compare` gives the old code its revision's cassettes for the calls that today's lack."""

import json

import pytest
from support.server import Server

import evalkit
from evalkit.cassette.calls import Call, Cassette, Request, Response, Timing
from evalkit.cassette.joined import join
from evalkit.errors import EvalkitError
from evalkit.history import python_commands
from evalkit.model import Execution, Suite

APP = """
    import json, time, urllib.request, uuid
    PROMPT = "old"

    def get(path):
        return json.load(urllib.request.urlopen("{url}" + path))

    def rank(word):
        return get("/echo?q=" + word)

    AT_IMPORT = get("/echo?q=import-" + PROMPT)

    def run(kind):
        mark = str(uuid.uuid4()) if kind == "seeded" else ""
        said = rank(PROMPT) if kind == "function" else get("/echo?q=" + PROMPT + mark)
        return {{"data": get("/data"), "said": said[:3], "import": AT_IMPORT}}
"""


@pytest.mark.parametrize("flags", [["--missing"], pytest.param([], marks=pytest.mark.large)])
def test_a_prompt_edit_that_was_recorded_is_compared_with_head(project, git, flags):
    with Server(
        {"/echo": lambda request: json.dumps(request.query["q"]), "/data": lambda request: 1}
    ) as server:
        cases = [{"id": kind, "input": kind} for kind in ("plain", "seeded", "function")]
        project.pipeline(APP.format(url=server.url), cases, 'functions = {"app.rank" = {}}')
        project.evalkit("record")
        git.commit()
        project.edit("app.py", '"old"', '"new"')
        server.routes["/data"] = lambda request: 2
        project.evalkit("record", *flags)
    report = evalkit.compare_revision("HEAD", root=project.root, execution=Execution(jobs=1))
    for case in report.cases:
        assert case.verdict == "changed", case.reasons
        changes = {change.path: (change.before, change.after) for change in case.diff.fields}
        assert changes == {"said": ("old", "new"), "import": ("import-old", "import-new")}
    assert "In 3 cases, the old code got" in report.suites[0].remarks[1]


def test_a_cassette_of_format_1_serves_the_old_code(project, git, cassette):
    def call(path, body):
        return Call("e.test", Request("GET", f"http://e.test/{path}"), Response(200, "OK", (), body))

    project.pipeline("""
        from urllib.request import urlopen
        def run(_): return [urlopen("http://e.test/" + path).read().decode() for path in ("data", "old")]
    """)
    cassette("one", call("data", b"1"), call("old", b"before"), version=1)
    git.commit()
    project.edit("app.py", '"old"', '"new"')
    cassette("one", call("data", b"2"), call("new", b"after"))
    (case,) = evalkit.compare_revision("HEAD", root=project.root).cases
    assert (case.before.output, case.output) == (["2", "before"], ["2", "after"])


def test_a_read_after_a_write_of_the_old_code_keeps_its_old_answer(tmp_path):
    def calls(written, answer):
        requests = [
            Request("GET", "http://e/before"),
            Request("PUT", "http://e/", body=written),
            Request("GET", "http://e/after"),
        ]
        made = enumerate(requests, 1)
        return Cassette(
            tuple(Call("e", each, Response(200, body=answer), timing=Timing(order)) for order, each in made)
        )

    suite = Suite("s", *[tmp_path] * 4)
    joined = join(calls(b"a", b"old"), calls(b"b", b"today"), suite, keep_old_run=False)
    assert [call.response.body for call in joined.calls] == [b"today", b"old", b"old", b"today"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python -m app -m other", ("", "app")),
        ("python -u -m app", ("u", "app")),
        (".venv/bin/python3.12 -X utf8 -Wignore -Bum app", ("Bu", "app")),
        ("python -mapp.cli", ("", "app.cli")),
        ("python -I main.py -m app", ("I", "")),
        ("python -c pass -m app", ("", "")),
        ("env A=1 python -u -m app", ("u", "app")),
        ("uv run --python python3 python -m app", ("", "app")),
        ("uv run -m app", ("", "app")),
        ("./main.py -m app", ("", "")),
        ("docker run image python -m app", None),
        ("node app.js", None),
    ],
)
def test_the_module_is_found_behind_any_options(command, expected):
    assert python_commands.parse(command.split()) == expected


def test_a_python_that_cannot_be_redirected_is_refused(project, git, cassette):
    project.pipeline("")
    project.edit("evalkit.toml", 'target = "app:run"', 'command = ["python3", "-uI", "-m", "app"]')
    cassette("one")
    git.commit()
    with pytest.raises(EvalkitError, match="with -I, Python cannot be kept from importing today's code"):
        evalkit.compare_revision("HEAD", root=project.root)
