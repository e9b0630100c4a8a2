import os
import py_compile
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.scenarios import write_scenarios
from support.server import Server

import evalkit

PROGRAMS = Path(__file__).with_name("programs")
STATEFUL = (PROGRAMS / "stateful.py").read_text("utf-8")


@pytest.mark.parametrize("isolation", ["", 'isolation = "process"'])
def test_a_case_sees_nothing_of_another_or_of_the_machine(project, tmp_path, isolation):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text("profile")
    (tmp_path / "private").touch()
    settings = f'state_env = ["APP_STATE"]\nshare = ["~/.aws"]\nenv = {{REGION = "eu"}}\n{isolation}'
    project.pipeline(STATEFUL, [{"id": name, "input": name} for name in "abc"], settings)
    project.evalkit("record", "-j1", env={"HOME": str(tmp_path)})
    elsewhere = {"HOME": str(tmp_path), "TZ": "Asia/Tokyo", "LC_ALL": "POSIX", "PYTHONHASHSEED": "7"}
    first, *others = (case["output"] for case in project.cases("replay", "-j1", env=elsewhere).values())
    assert others == [first, first]
    assert first | {"hash": 0} == {
        "found": [[], [], []],
        "seen": 1,
        "hash": 0,
        "zone": "+0000",
        "cache": "<sandbox>/home/.cache/app",
        "encoding": "utf-8",
        "region": "eu",
        "shared": "profile",
        "private": False,
    }
    assert not list(project.root.rglob("__pycache__"))


def test_what_the_import_left_running_or_open_is_not_shared(project):
    code = """
        import pathlib, sqlite3
        from concurrent.futures import ThreadPoolExecutor
        POOL = ThreadPoolExecutor(1)
        POOL.submit(int).result()
        DATABASE = sqlite3.connect(pathlib.Path.home() / "cache.db", isolation_level=None)
        DATABASE.execute("create table seen (query)")
        def run(query):
            DATABASE.execute("insert into seen values (?)", [POOL.submit(str, query).result()])
            return DATABASE.execute("select query from seen").fetchall()
    """
    project.pipeline(code, [{"id": name, "input": name} for name in "ab"])
    project.evalkit("record", "-j1")
    assert [case["output"] for case in project.cases("replay", "-j1").values()] == [[["a"]], [["b"]]]


BAD = (PROGRAMS / "misbehaving.py").read_text("utf-8")
ERRORS = {
    "hangs": "timed out after 2 s",
    "spins": "timed out after 2 s",
    "exits": "ended its process with status 0",
    "quits": "SystemExit: 3",
    "segfaults": "crashed: Segmentation fault",
    "floods": "printed more than 1 MiB",
    "raises": "ZeroDivisionError",
    "returns_junk": "has no JSON form",
}


@pytest.mark.parametrize("isolation", ["", pytest.param('isolation = "process"', marks=pytest.mark.large)])
def test_a_bad_target_costs_one_case(project, isolation):
    write_scenarios(project, BAD, [*ERRORS, "reads", "prints"], isolation)
    assert evalkit.record(root=project.root).ok
    project.edit("app.py", "BROKEN = False", "BROKEN = True")
    project.edit("evalkit.toml", "target", "timeout = 2\ntarget")
    cases = {case.id: case for case in evalkit.replay(root=project.root).cases}
    for name, message in ERRORS.items():
        assert cases[name].verdict == "error"
        assert message in cases[name].run.error
    for name in ("hangs", "segfaults", "raises"):
        assert f"in {name}" in cases[name].run.error
    assert (cases["reads"].verdict, cases["prints"].verdict) == ("new", "new")


def test_outputs_of_any_plain_kind(project):
    code = (PROGRAMS / "typed_output.py").read_text("utf-8")
    project.pipeline(
        code, [{"id": "one", "input": {"query": "https://a.test/x", "top": 1}}], 'view = "app:brief"'
    )
    project.evalkit("record")
    case = project.cases("replay")["one"]
    assert case["output"] == {
        "results": [{"url": "https://a.test/x", "day": "2026-01-02"}],
        "tags": ["a", "b"],
        "kind": "web",
    }
    assert case["metrics"] == {"kept": 1, "bytes": len('"web"'), "latency_ms": 0, "calls": 0}


def test_a_target_that_cannot_be_imported_is_exit_1(project):
    project.pipeline("import no_such_module")
    error = project.evalkit("record", status=1).stderr
    assert "cannot import the target app:run: ModuleNotFoundError" in error
    assert "evalkit/runner" not in error


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_ends_every_process_and_keeps_finished_recordings(project):
    code = """
        import os, pathlib, time
        def run(query):
            if query == "slow":
                pathlib.Path("out/pid.tmp").write_text(str(os.getpid()))
                os.rename("out/pid.tmp", "out/pid")
                time.sleep(100)
    """
    project.pipeline(code, [{"id": name, "input": name} for name in ("quick", "slow")], 'share = ["./out/"]')
    command = [sys.executable, "-m", "evalkit", "record", "-j1"]
    with subprocess.Popen(
        command, cwd=project.root, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        while not (project.root / "out/pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert os.listdir(project.root / "cassettes/s") == ["quick.yaml"]
    status_file = f"/proc/{project.read('out/pid')}/status"
    assert subprocess.run(["grep", "-qs", "^State:.[RS]", status_file]).returncode


def test_an_edit_within_the_second_of_someone_elses_bytecode_is_seen(project):
    project.pipeline("def run(query): return 1")
    source = project.root / "app.py"
    os.utime(source, ns=(0, 10**18))
    os.utime(py_compile.compile(source), ns=(0, 10**18 + 1000))
    project.edit("app.py", "1", "2")
    os.utime(source, ns=(0, 10**18 + 2000))
    assert evalkit.record(root=project.root).cases[0].live.output == 2


def test_one_suites_isolation_is_not_the_next_ones(project):
    project.write(
        "app.py", "import os\nIMPORTED_IN = os.getpid()\ndef run(query): return os.getpid() != IMPORTED_IN"
    )
    project.write(
        "evalkit.toml",
        '[suites.a]\ntarget = "app:run"\nisolation = "fork"\n'
        '[suites.b]\ntarget = "app:run"\nisolation = "process"',
    )
    for suite in "ab":
        project.write(f"goldens/{suite}/cases.yaml", "- input: q")
    forked = [case.live.output for case in evalkit.record(root=project.root).cases]
    assert forked == [sys.platform == "linux", False]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("command", "status"), [("check", 1), ("replay", 0), ("accept --case other", 1)])
def test_a_worker_that_was_started_early_and_never_needed_leaves_nothing(project, tmp_path, command, status):
    project.pipeline("open('imported', 'w')", settings='share = ["."]')
    (scratch := tmp_path / "scratch").mkdir()
    project.evalkit(*command.split(), env={"TMPDIR": str(scratch)}, status=status)
    assert not os.listdir(scratch)
    assert not (project.root / "imported").exists()
    assert not subprocess.run(f"grep -ls {scratch} /proc/*/environ", shell=True, capture_output=True).stdout


@pytest.mark.parametrize("client", ["requests", "httpx"])
def test_warming_a_client_up_is_not_seen_by_the_program(project, client):
    code = f"""
        import logging
        logged = []
        logging.basicConfig(level="DEBUG", stream=type("Log", (), {{"write": logged.append}})())
        import {client}
        def run(query):
            logging.getLogger("{client}").info("mine")
            return logged
    """
    project.pipeline(code)
    project.evalkit("record")
    case = project.cases("replay")["one"]
    assert case["output"] == [f"INFO:{client}:mine\n"]
    assert not any(case["calls"].values())


def test_the_commands_isolation_reaches_the_worker_that_started_early(project):
    project.pipeline(
        "import os\nIMPORTED_IN = os.getpid()\ndef run(query): return os.getpid() != IMPORTED_IN"
    )
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] is (sys.platform == "linux")
    assert project.cases("replay", "--isolation", "process")["one"]["output"] is False


def test_keep_env_gives_an_allowed_service_its_real_password_and_nothing_else(project):
    code = """
        import os, urllib.request
        def run(query):
            request = urllib.request.Request(os.environ["URL"], headers={"X-Sent": os.environ[query]})
            return urllib.request.urlopen(request).status
    """
    secrets = {"KEPT_PASSWORD": "planted1Aa", "OTHER_PASSWORD": "planted2Aa"}
    with Server({"/": lambda _: "ok"}) as server:
        settings = f'allow = ["{server.host}"]\nkeep_env = ["KEPT_PASSWORD"]'
        project.pipeline(code, [{"id": name.lower(), "input": name} for name in secrets], settings)
        env = {"URL": server.url, **secrets}
        project.evalkit("record", env=env)
        server.requests.clear()
        project.evalkit("replay", "--check", env=env)
    sent = sorted(request.headers["X-Sent"] for request in server.requests)
    assert sent == ["__SECRET_OTHER_PASSWORD__", "planted1Aa"]
    assert not any("planted" in path.read_text("utf-8") for path in project.root.glob("cassettes/s/*"))
