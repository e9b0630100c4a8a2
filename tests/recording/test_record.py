import difflib
import itertools
import json
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.project import Project
from support.server import Response, Server

PROGRAMS = Path(__file__).with_name("programs")
PROGRAM = (PROGRAMS / "search_and_answer.py").read_text("utf-8")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded"))
    world, serial = SimpleNamespace(results=["a", "b"], status=200), itertools.count()

    def llm(request):
        number = next(serial)
        body = {"id": f"chatcmpl-{number}", "created": number, "text": request.json()["prompt"].upper()}
        return Response(body, headers={"X-Request-Id": f"req_{number}", "openai-processing-ms": str(number)})

    with Server(
        {"/search": lambda _: Response({"results": world.results}, world.status), "/llm": llm}
    ) as server:
        engines = f'[suites.s.engines]\nsearch = "{server.url}/search"\nllm = "{server.url}/llm"'
        project.pipeline(PROGRAM, [{"id": name, "input": name} for name in ("one", "two")], engines)
        project.evalkit("record", env={"URL": server.url})
        world.paths = lambda: sorted(request.path for request in server.requests)
        world.before = project.read("cassettes/s/one.yaml")
        yield project, server, world


@pytest.fixture
def world(recorded, project, monkeypatch):
    """Copies the recording into the project, and sets the engines back to what they answered then."""
    original, server, world = recorded
    shutil.copytree(original.root, project.root, dirs_exist_ok=True)
    project.jobs = original.jobs
    monkeypatch.setenv("URL", server.url)
    server.requests.clear()
    world.results, world.status = ["a", "b"], 200
    return world


def changed_lines(world, project):
    """Outside the block that belongs to one run."""
    before, after = (
        text.partition("\nrun:")[0].split("\n")
        for text in (world.before, project.read("cassettes/s/one.yaml"))
    )
    return [line[1:].strip() for line in difflib.ndiff(before, after) if line.startswith("+")]


def test_recording_again_changes_only_what_changed(world, project):
    assert "2 unchanged" in project.evalkit("record").stdout
    assert project.read("cassettes/s/one.yaml") == world.before
    world.results = ["a", "c"]
    project.evalkit("record")
    *dates, body = changed_lines(world, project)
    assert (len(dates) <= 1, body) == (True, '{"results": ["a", "c"]}')


def test_a_request_id_that_reaches_the_output_is_recorded_anew(world, project):
    project.edit("app.py", 'reply["text"]', 'reply["id"]')
    assert "2 written" in project.evalkit("record").stdout


def test_missing_pays_for_the_changed_call_alone(world, project):
    project.edit("app.py", "briefly", "slowly")
    world.results = ["newer"]
    project.evalkit("record", "--missing")
    assert world.paths() == ["/llm", "/llm"]
    assert len(changed_lines(world, project)) <= 7
    assert project.cases("replay")["one"]["output"] == {"results": ["a", "b"], "answer": "ANSWER SLOWLY"}


def test_one_engine_is_refreshed(world, project):
    assert "Did you mean" in project.evalkit("record", "--engine", "serach", status=1).stderr
    world.results = ["newer"]
    project.evalkit("record", "--engine", "search")
    assert world.paths() == ["/search", "/search"]
    assert project.cases("replay")["one"]["output"]["results"] == ["newer"]


def test_an_outage_keeps_the_good_cassette_unless_forced(world, project):
    world.status = 401
    assert "search answered before, and now it only fails (401)" in project.evalkit("record", status=1).stdout
    assert project.read("cassettes/s/one.yaml") == world.before
    project.evalkit("record", "--force")
    assert "401" in project.read("cassettes/s/one.yaml")


def test_a_failing_case_keeps_its_cassette_and_the_others_are_recorded(world, project):
    world.results = ["newer"]
    assert "ValueError: no good" in project.evalkit("record", env={"FAIL": "one"}, status=1).stdout
    assert project.read("cassettes/s/one.yaml") == world.before
    assert "newer" in project.read("cassettes/s/two.yaml")


@pytest.mark.parametrize("damage", [b"", b"\xff\xfe"])
def test_a_damaged_cassette_is_neither_empty_nor_overwritten(world, project, damage):
    path = project.root / "cassettes/s/one.yaml"
    path.write_bytes(damage)
    for command in ("record", "replay"):
        assert "cassettes/s/one.yaml:1: " in project.evalkit(command, status=1).stderr
    assert (path.read_bytes(), world.paths()) == (damage, [])


def test_a_checkout_with_crlf_is_the_same(world, project):
    project.evalkit("accept")
    for path in [*project.root.rglob("*.yaml"), *project.root.rglob("*.json")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    project.evalkit("check")


def test_queries_add_cases_and_two_commands_at_once_lose_nothing(world, project):
    project.write("goldens/s/cases.yaml", "- input: one\n- input: two\n")
    command = [sys.executable, "-m", "evalkit", "record", "--queries", "shared"]
    runs = [subprocess.Popen([*command, query], cwd=project.root) for query in ("中文", "other")]
    assert [run.wait() for run in runs] == [0, 0]
    assert {name: case["verdict"] for name, case in project.cases("replay").items()} == dict.fromkeys(
        ("one", "two", "shared", "中文", "other"), "new"
    )


def test_a_kill_while_saving_leaves_the_old_file(world, project):
    world.results = ["newer"]
    code = "import os, evalkit; os.fsync = lambda _: os.kill(os.getpid(), 9); evalkit.record(cases=['one'])"
    assert subprocess.run([sys.executable, "-c", code], cwd=project.root).returncode != 0
    assert project.read("cassettes/s/one.yaml") == world.before


def test_the_proof_names_what_is_unstable_and_the_line_that_settles_it(project):
    code = """
        import os, time, requests
        def run(query):
            noise = os.urandom(8).hex()
            if query == "request":
                return requests.get(os.environ["URL"], params={"nonce": noise}).text
            if query == "ranking":
                return [{"url": noise}]
            return {"results": [{"url": "a", "trace": noise}], "mixed": time.time() + int(noise, 16)}
    """
    project.pipeline(code, [{"id": name, "input": name} for name in ("request", "ranking", "fields")])
    with Server({"/": lambda _: "ok"}) as server:
        report = project.evalkit("record", env={"URL": server.url}, status=2).stdout
        assert "the ranking differs" in report
        assert len(list(project.root.glob("cassettes/s/*.yaml"))) == 3
        lines = [line.strip() for line in report.splitlines() if line.strip().startswith("ignore")]
        assert lines == [
            'ignore_request = ["nonce ~ {hex:12-16}"]',
            'ignore = ["mixed ~ {number}", "results.*.trace ~ {hex:12-16}"]',
        ]
        project.write("evalkit.toml", project.read("evalkit.toml") + "\n".join(lines))
        project.evalkit("record", "--case=request", "--case=fields", env={"URL": server.url})


LOGIN = (PROGRAMS / "login.py").read_text("utf-8")


def test_good_answers_are_not_lost_to_a_login_a_partial_outage_or_a_missing_key(project):
    def login(_):
        return Response({"accessToken": "planted1Aa"}, headers={"Set-Cookie": "sessionid=planted2Aa"})

    def search(request):
        sent = request.headers["Authorization"], request.headers["Cookie"]
        return Response("", statuses[0] if sent == ("planted1Aa", "sessionid=planted2Aa") else 401)

    statuses = [503]
    project.pipeline(LOGIN)
    with (
        Server({"/accessToken": login, "/search": search}) as server,
        Server({"/": lambda _: "paid"}) as paid,
    ):
        env = {"URL": server.url, "PAID": paid.url, "PAID_API_KEY": "planted3Aa"}
        project.evalkit("record", env=env)
        statuses[0] = 200
        project.evalkit("record", "--missing", env=env)
        assert project.cases("replay", env=env)["one"]["output"] == [200, "paid"]
        assert "1 unchanged" in project.evalkit("record", "--missing", env=env).stdout
        project.edit("app.py", '"old"', '"new"')
        project.evalkit("record", "--missing", env=env)
        assert len(paid.requests) == 1
        good = project.read("cassettes/s/one.yaml")
        del env["PAID_API_KEY"]
        assert "PAID_API_KEY is not set" in project.evalkit("record", env=env, status=1).stdout
        statuses[0] = 503
        assert (
            "now it only fails (503)"
            in project.evalkit("record", env=env | {"PAID_API_KEY": "x"}, status=1).stdout
        )
    assert project.read("cassettes/s/one.yaml") == good


@pytest.mark.large
def test_the_proof_sees_a_shared_cache_and_work_that_a_budget_cut_short(project):
    code = (PROGRAMS / "cache_and_budget.py").read_text("utf-8")
    with Server({"/cached": lambda _: "ok"}) as server:
        settings = f'engines.paid = "{server.url}/cached"\nshare = ["./kept/"]'
        project.pipeline(code, [{"input": "cached"}, {"input": "budget"}], settings)
        report = project.evalkit("record", env={"URL": server.url}, status=2).stdout
    assert "the replay never called paid" in report
    assert "~ reranked:" in report


def test_a_body_past_the_limit_is_refused_and_nothing_is_stored(project):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(bytes(2**20)) for _ in range(300)) + packer.flush()
    project.pipeline(
        "import urllib.request\ndef run(url): return len(urllib.request.urlopen(url).read())", []
    )
    with Server({"/": lambda _: Response(bomb, headers={"Content-Encoding": "gzip"})}) as server:
        assert "larger than 256 MiB" in project.evalkit("record", "--queries", server.url, status=1).stdout
    assert not (project.root / "cassettes").exists()


@pytest.mark.large
def test_a_command_that_depends_on_latency_keeps_its_real_pace_among_instant_answers(project):
    def slow(request):
        request.wait(0.8)
        return "late"

    project.write("client.py", (PROGRAMS / "times_its_call.py").read_text("utf-8"))
    command = json.dumps([sys.executable, "client.py"])
    project.write("evalkit.toml", f'[suites.s]\ncommand = {command}\npace = "instant"')
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    with Server({"/": slow}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    assert "pace: real" in project.read("cassettes/s/one.yaml")
    assert project.cases("replay", env=env)["one"]["output"] == {"was_slow": True}

    project.edit("cassettes/s/one.yaml", "  pace: real\n", "")
    project.edit("client.py", "> 0.75", "> 30")
    project.write(
        "cassettes/s/one.yaml", re.sub(r"ms: \d+", "ms: 60000", project.read("cassettes/s/one.yaml"))
    )
    assert project.cases("replay", env=env)["one"]["output"] == {"was_slow": False}
