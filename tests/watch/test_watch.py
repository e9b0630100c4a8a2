"""`check --watch` says what a cold `check` says, and loads libraries again only where it must."""

import json
import os
import random
import shutil
import sys
import time
from contextlib import closing

import pytest
from support.project import Project
from support.server import Server
from watch.watching import watching

import evalkit
from evalkit.cli.main import main
from evalkit.model import Execution

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="templates, /proc and signals")

CASES = [{"id": f"c{number}", "input": f"q{number}"} for number in range(4)]

LIBRARY = """
import datetime, json, os, random, sys, urllib.request, uuid
print("loading the library", file=sys.stderr)
VERSION = 1
MODE = os.environ.get("SHELF_MODE", "plain")
DAY = str(datetime.date.today())
DRAW = random.random()
DUMPS = json.dumps.__name__
WORDS = open("words.txt").read() if os.path.exists("conf/on") else ""
FETCHED = urllib.request.urlopen(os.environ["ENGINE"] + "/echo?at=import").read().decode()
try:
    import speedups
except ImportError:
    speedups = None
def facts():
    return [VERSION, MODE, DAY, DRAW, DUMPS, WORDS, FETCHED, bool(speedups)]
"""
APP = """
import json, os, random, urllib.request, uuid
from prompts import PROMPT
# before
import shelf
# after
ID = str(uuid.uuid4()), random.random()
with open("notes.txt") as file:
    NOTES = file.read()

def run(query):
    answer = urllib.request.urlopen(f"{os.environ['ENGINE']}/echo?q={query}").read().decode()
    extra = None
    return {"results": [answer], "of": [PROMPT, NOTES, ID, shelf.facts(), extra, random.random()]}
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    top = tmp_path_factory.mktemp("watch")
    project = Project(top / "project")
    project.pipeline(APP, [case | {"relevant": {"x": 1}} for case in CASES], 'results = "results"\n')
    files = {"prompts.py": 'PROMPT = "Be brief."\n', "notes.txt": "note", "words.txt": "word", "conf/on": ""}
    for name, text in (files | {"../site-packages/shelf.py": LIBRARY}).items():
        project.write(name, text)
    with Server({"/echo": lambda request: {"path": request.path}}) as server:
        env = {"ENGINE": server.url, "PYTHONPATH": str(top / "site-packages"), "PYTHONDONTWRITEBYTECODE": "1"}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    return top, env


@pytest.fixture
def shop(recorded, tmp_path):
    top, env = recorded
    shutil.copytree(top, tmp_path / "top")
    return Project(tmp_path / "top/project"), env | {"PYTHONPATH": str(tmp_path / "top/site-packages")}


def save_in_place(path, text):
    path.write_text(text)


def save_by_rename(path, text):
    draft = path.with_name(f"{path.name}.tmp")
    draft.write_text(text)
    draft.replace(path)


def save_with_backup(path, text):
    backup = path.with_name(f"{path.name}~")
    if path.exists():
        path.rename(backup)
    path.write_text(text)
    backup.unlink(missing_ok=True)


def save_with_old_time(path, text):
    status = path.stat() if path.exists() else None
    path.write_text(text)
    if status and path.suffix != ".py":
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 1))


# A file, an old text and a new one. Without the old the file is made, and without both it is deleted.
EDITS = [
    ("prompts.py", "brief", "terse"),
    ("app.py", "extra = None", "extra = query == 'q2' or None"),
    ("app.py", "extra = None", "extra = 1 / 0"),
    ("app.py", "extra = None", "open('notes.txt', 'w').write('by a case'); extra = None"),
    ("app.py", "# before", "os.environ['SHELF_MODE'] = 'fancy'"),
    ("app.py", "# before", "json.dumps = lambda *args, real=json.dumps, **more: real(*args, **more)"),
    ("app.py", "# before", "random.random()"),
    ("app.py", "# before", "import dotenv; dotenv.load_dotenv()"),
    ("app.py", "# before", "import no_such_library"),
    ("app.py", "# after", "shelf.MODE = 'set later'"),
    ("app.py", "# after", "open('notes.txt', 'a').write(' and more')"),
    ("app.py", "# after", "import threading; threading.Thread(target=threading.Event().wait).start()"),
    ("app.py", "# after", "urllib.request.urlopen(os.environ['ENGINE'] + '/echo?new=1')"),
    ("app.py", "# after", "os._exit(3)"),
    ("app.py", "# after", "def broken(:"),
    ("app.py", "import shelf", ""),
    ("app.py", "?q=", "?query="),
    ("prompts.py", None, None),
    ("shelf.py", None, "def facts(): return 'the project has its own'\n"),
    ("speedups.py", None, ""),
    ("notes.txt", "note", "NOTE"),
    ("words.txt", "word", "WORD"),
    ("conf/on", None, None),
    (".env", None, "SHELF_MODE=from-file\n"),
    ("../site-packages/shelf.py", "VERSION = 1", "VERSION = 2"),
    ("../site-packages/speedups.py", None, ""),
    ("evalkit.toml", "results =", 'env = {SHELF_MODE = "set"}\nresults ='),
    ("evalkit.toml", "results =", "no_such_setting ="),
    ("goldens/s/cases.yaml", '"q1"', '"other"'),
    ("goldens/s/cases.yaml", '"x": 1', '"y": 1'),
    ("cassettes/s/c1.yaml", "/echo", "/moved"),
    ("cassettes/s/c0.yaml", None, None),
    ("BASELINE", "Be brief", "Be long"),
]


@pytest.mark.large
@pytest.mark.parametrize("overlay", ["1", "0"], ids=["overlay", "copy"])
def test_a_seeded_series_of_edits_gives_the_verdicts_of_a_cold_check(shop, overlay):
    project, env = shop
    chance = random.Random(overlay)
    (baseline,) = project.root.rglob("*baseline*")
    statuses = set()
    with watching(project, env | {"EVALKIT_OVERLAY": overlay}) as watch:
        assert watch.round_like_cold() == 0
        for name, old, new in chance.sample(EDITS, len(EDITS)):
            path = baseline if name == "BASELINE" else project.root / name
            save = chance.choice([save_in_place, save_by_rename, save_with_backup, save_with_old_time])
            before = path.read_text() if path.exists() else None
            assert old is None or old in before, name
            if new is None:
                path.unlink()
            else:
                save(path, before.replace(old, new) if old else new)
            print(name, old, new, save.__name__)
            statuses.add(watch.round_like_cold())
            if before is None:
                path.unlink()
            else:
                save(path, before)
            assert watch.round()[0] == 0, watch.printed
    assert statuses == {0, 1, 2}


def test_libraries_stay_loaded_until_the_project_could_affect_them(shop):
    project, env = shop
    with watching(project, env) as watch:
        assert watch.round()[0] == 0, watch.printed
        assert "loading the library" in watch.printed

        save_by_rename(project.root / "prompts.py", 'PROMPT = "Be terse."\n')
        assert watch.round_like_cold() == 2
        assert "loading the library" not in watch.printed
        assert "after a change to prompts.py" in watch.printed
        assert watch.printed.index("First failure") < watch.printed.index('{"schema"')

        project.edit("app.py", "# before", "os.environ['SHELF_MODE'] = 'fancy'")
        _, cases = watch.round()
        assert "fancy" in json.dumps(cases)
        assert "app.py:3 runs before the import of shelf" in watch.printed


@pytest.mark.large
def test_a_save_ends_a_round_that_hangs_and_the_libraries_stay(shop):
    project, env = shop
    with watching(project, env, ["--html", "out/report.html", "-j2"]) as watch:
        watch.round()
        project.edit("app.py", "extra = None", "while True: pass")
        watch.until("Checking after a change to app.py")
        time.sleep(1)
        project.edit("app.py", "while True: pass", "extra = None")
        assert watch.round()[0] == 0, watch.printed
        assert watch.printed.count("Checking") == 1
        project.edit("app.py", "extra = None", "import subprocess; subprocess.run(['sleep', '99'])")
        watch.until("Checking after a change to app.py\n")  # and not to the report
        time.sleep(1)  # Ctrl-C comes during this round


@pytest.mark.large
@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("import threading; threading.Thread(target=threading.Event().wait).start()", "a thread is running"),
        ("LOG = open('words.txt')", "leaves a file"),
        ("open('made.txt', 'w').close()", "writes to the project"),
        ("os.system('true')", "starts a program"),
        ("PID = os.getpid()", "id of its process"),
        ("import prompts", "not installed"),
        ("sys.path.insert(0, '/nowhere')", "sys.path"),
    ],
)
def test_a_library_that_a_copy_cannot_take_over_is_loaded_in_each_round(shop, code, why):
    project, env = shop
    project.edit("../site-packages/shelf.py", "VERSION = 1", f"VERSION = 1; {code}")
    with watching(project, env) as watch:
        watch.round()
        assert "shelf, and what follows it, is loaded again" in watch.printed
        assert why in watch.printed
        project.edit("prompts.py", "brief", "terse")
        assert watch.round_like_cold() == 2
        assert "loading the library" in watch.printed


@pytest.mark.large
def test_a_library_that_replaces_what_the_project_has_taken_is_loaded_in_its_turn(project):
    project.write("site-packages/patcher.py", "import string\nstring.digits = 'patched'\n")
    project.pipeline("from string import digits\nimport patcher\ndef run(query): return digits\n")
    env = {"PYTHONPATH": str(project.root / "site-packages")}
    project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    with watching(project, env) as watch:
        assert watch.round()[0] == 0, watch.printed
        assert "replaces string.digits" in watch.printed


@pytest.mark.large
def test_the_python_api_runs_the_last_failure_first(project, capfd):
    code = "import sys\ndef run(n):\n    print('ran', n, file=sys.stderr)\n    return int(n) == -1\n"
    project.pipeline(code, [{"id": f"c{n}", "input": n} for n in range(12)])
    project.evalkit("record")
    project.evalkit("accept")
    failures = []
    rounds = evalkit.watch(
        root=project.root, execution=Execution(jobs=1), on_failure=lambda _, case: failures.append(case.id)
    )
    with closing(rounds):
        assert next(rounds).ok
        project.edit("app.py", "-1", "7")
        assert not next(rounds).ok
        capfd.readouterr()
        project.edit("app.py", "7", "7.0")
        assert [case.id for case in next(rounds).report.cases if case.failed] == ["c7"]
        assert capfd.readouterr().err.startswith("ran 7")
        assert failures[-1] == "c7"
        project.edit("app.py", "def", "fed")
        assert "SyntaxError" in str(next(rounds).error)


@pytest.mark.parametrize("flags", [["--shard", "1/2"], ["--coverage"], ["--scheduler", "unused"]])
def test_flags_that_do_not_go_with_it_are_refused(project, flags, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    assert main(["check", "--watch", *flags]) == 1
    assert flags[0] in capsys.readouterr().err
