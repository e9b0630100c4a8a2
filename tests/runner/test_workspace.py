"""Each case sees the project's files as they were, under an overlay and in a copy."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from support.project import Project

import evalkit
from evalkit.errors import EvalkitError
from evalkit.runner.workspace import copy_plan, landlock, listing
from evalkit.runner.workspace.lease import Place
from evalkit.runner.workspace.reads import AllReads

large = pytest.mark.large
CASES = [{"id": name, "input": name} for name in "abc"]
NO_CALLS = "format: evalkit-cassette/2\nengines: {}\nend: true\n"

# It reports what it finds, and then changes all that in each way that it can.
WRITER = """
    import os, shutil, sqlite3, subprocess, sys
    from pathlib import Path
    import installed

    Path("made").mkdir(exist_ok=True)
    with open("made/at-import", "a") as file:
        file.write("i")

    def run(name):
        here = Path(__file__).resolve().parent
        found = {
            "names": sorted(os.listdir("data")) + sorted(os.listdir("made")),
            "texts": [Path(each).read_text() for each in ("data/kept", "made/at-import", "../outside")],
            "places": [os.getcwd(), __file__, installed.__file__, os.environ["STORE"]],
        }
        database = sqlite3.connect(here / "store.db")
        database.execute("insert into seen values (?)", [name])
        database.commit()
        found["rows"] = database.execute("select * from seen").fetchall()
        database.close()
        Path(os.environ["STORE"], "by-variable").write_text(name)
        Path("made", name).write_text(name)
        installed.write("by-install")
        subprocess.run([sys.executable, "-Pc", "import installed; installed.write('by-child')"], check=True)
        subprocess.run("echo more >> data/kept; rm data/removed", shell=True, check=True)
        shutil.rmtree("data/folder")
        os.mkdir("data/folder")
        Path("out", name).write_text(name)
        return found | {"after": sorted(os.listdir("data"))}
"""
INSTALLED = """
    from pathlib import Path

    def write(name):
        (Path(__file__).parents[1] / "data" / name).write_text("")
"""


NO_LANDLOCK = """
from evalkit.runner.workspace import landlock
landlock.is_available = lambda folder: False
"""
# A user of Windows may make no symbolic link, but junctions and hard links.
AS_ON_WINDOWS = f"""{NO_LANDLOCK}
import os
from evalkit.runner.workspace import links

def refuse(*args, **options):
    raise OSError("A required privilege is not held by the client")

links._make_junction, os.symlink = os.symlink, refuse
"""


@pytest.fixture(params=["overlay", "copy"])
def mechanism(request, monkeypatch):
    monkeypatch.setenv("EVALKIT_OVERLAY", "1" if request.param == "overlay" else "0")


def system(project, code):
    """Return the variables with which workers run in a copy, after running this code."""
    site = project.write("../site/sitecustomize.py", code)
    paths = filter(None, [str(site.parent), os.environ.get("PYTHONPATH")])
    return {"EVALKIT_OVERLAY": "0", "PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture
def in_copy(project, monkeypatch):
    if not landlock.is_available(project.root):
        pytest.skip("this system has no Landlock")
    monkeypatch.setenv("EVALKIT_OVERLAY", "0")


def contents(project, *but):
    """Every file and folder of the project, but for evalkit's own."""
    found = listing.list_tree(str(project.root))
    skipped = ("cassettes", "goldens", ".git", *but)
    return {name: entry for name, entry in found.items() if not name.startswith(skipped)}


def make_store(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("create table seen (name); insert into seen values ('first')")


def outputs(project, *args, **options):
    cases = project.cases("replay", *args, **options)
    assert [case["reasons"] for case in cases.values() if case["verdict"] != "new"] == []
    return {name: case["output"] for name, case in cases.items()}


@pytest.mark.parametrize(
    "isolation", ["", *(pytest.param(name, marks=large) for name in ("fork", "process", "worker"))]
)
def test_what_a_case_writes_is_its_own(project, mechanism, isolation, monkeypatch):
    check_that_writes_are_dropped(project, monkeypatch, isolation)


@large
def test_a_copy_needs_no_symbolic_link(project, monkeypatch):
    check_that_writes_are_dropped(project, monkeypatch, "process", AS_ON_WINDOWS)


def check_that_writes_are_dropped(project, monkeypatch, isolation, patch=""):
    settings = 'share = ["./out/"]\n' + (f'isolation = "{isolation}"' if isolation else "")
    project.pipeline(WRITER, CASES, settings)
    project.write("lib/installed.py", INSTALLED)
    for name in ("data/kept", "data/removed", "data/folder/inner", "../outside"):
        project.write(name, "as it was")
    make_store(project.root / "store.db")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "lib"))  # as an editable install does
    monkeypatch.setenv("STORE", str(project.root / "data"))
    before = contents(project)
    env = system(project, patch) if patch else {}

    project.evalkit("record", "--jobs", "2", env=env)
    assert outputs(project, "--jobs", "1", env=env) == {
        name: {
            "names": ["folder", "kept", "removed", "at-import"],
            "texts": ["as it was", "i", "as it was"],
            "places": ["<project>", "<project>/app.py", "<project>/lib/installed.py", "<project>/data"],
            "rows": [["first"], [name]],
            "after": ["by-child", "by-install", "by-variable", "folder", "kept"],
        }
        for name in "abc"
    }
    assert contents(project, "out") == before
    assert sorted(os.listdir(project.root / "out")) == ["a", "b", "c"]


@large
@pytest.mark.parametrize("isolation", ["fork", "process", "worker"])
@pytest.mark.parametrize("opened", ["connect()", "None"])
def test_a_store_that_stays_open_is_as_it_was_too(project, mechanism, isolation, opened):
    code = f"""
        import functools, sqlite3
        connect = functools.cache(lambda: sqlite3.connect("store.db", isolation_level=None))
        {opened}

        def run(name):
            connect().execute("insert into seen values (?)", [name])
            return connect().execute("select * from seen").fetchall()
    """
    project.pipeline(code, CASES, f'isolation = "{isolation}"')
    make_store(project.root / "store.db")
    project.evalkit("record", "--jobs", "1")
    assert outputs(project, "--jobs", "1") == {name: [["first"], [name]] for name in "abc"}


@large
def test_a_command_in_an_odd_folder_that_holds_tmpdir_and_a_model_cache(tmp_path, mechanism):
    project = Project(tmp_path / "a, b: é")
    project.write("evalkit.toml", f"[suites.s]\ncommand = ['sh', '{project.root}/run.sh']")
    project.write("goldens/s/cases.json", json.dumps(CASES))
    project.write("run.sh", 'cd "$(dirname "$0")"; echo 1 >> rows; echo 1 >> "$HF_HOME/model"; cat rows')
    env = {name: str(project.root / name) for name in ("TMPDIR", "HF_HOME")}
    for folder in env.values():
        os.mkdir(folder)
    for name in "abc":
        project.write(f"cassettes/s/{name}.yaml", NO_CALLS)
    cases = project.cases("replay", "--jobs", "1", env=env)
    assert [case["output"] for case in cases.values()] == [1, 1, 1]
    assert not (project.root / "rows").exists()
    assert (project.root / "HF_HOME/model").exists()


@pytest.mark.parametrize("files", [12, 300])
@large
def test_random_changes_are_all_undone(project, mechanism, files):
    code = """
        import os, random, shutil
        from pathlib import Path

        def run(seed):
            def paths():
                return sorted(Path("data").rglob("*"))

            found = {str(p): [p.lstat().st_mode, p.is_file() and p.read_text()] for p in paths()}
            chance = random.Random(seed)
            for _ in range(int(seed) % 6):
                one, other = chance.choices([*paths(), Path("data/new"), Path("data/0/new")], k=2)
                steps = [
                    lambda: one.write_text("changed"), one.unlink, one.mkdir, lambda: one.rename(other),
                    lambda: one.chmod(0o700), lambda: (shutil.rmtree(one), one.mkdir()),
                    lambda: (shutil.rmtree(one), one.symlink_to("nowhere")),
                    lambda: (one.unlink(), one.mkdir()), lambda: (shutil.rmtree(one), one.touch()),
                ]
                for step in chance.sample(steps, 3):
                    try:
                        step()
                    except OSError:
                        pass
            return found
    """
    project.pipeline(code, [{"id": f"c{seed}", "input": seed} for seed in range(30)])
    chance = random.Random(1)
    for number in range(files):
        project.write(f"data/{chance.randrange(3)}/{chance.randrange(2)}/f{number}", "x" * number)
    for number in range(30):
        project.write(f"cassettes/s/c{number}.yaml", NO_CALLS)
    first, *others = outputs(project, "--jobs", "1").values()
    assert len(first) > files
    assert others == [first] * 29


def test_untracked_files_are_named_and_missed(project, git, mechanism):
    code = """
        import sqlite3, subprocess
        from pathlib import Path
        SETTINGS = Path("secrets.json").read_text() + Path(".env").read_text()

        def run(name):
            with open("app.log", "a") as log:
                log.write(name)
            rows = sqlite3.connect("store.db").execute("select * from seen").fetchall()
            cached = subprocess.run(["cat", "cache/hits.json"], capture_output=True, text=True).stdout
            return [rows, cached, Path("tracked.txt").read_text()]
    """
    project.pipeline(code)
    project.write("tracked.txt", "tracked")
    git("add", "tracked.txt")
    for name in ("cache/hits.json", "secrets.json", ".env", "app.log", "unread.txt"):
        project.write(name, "")
    make_store(project.root / "store.db")

    named = "git does not track, so CI will not have them: cache/hits.json, secrets.json, store.db."
    assert named in project.evalkit("record").stdout
    assert 'secrets.json: ""' in project.read("cassettes/s/one.yaml")
    project.evalkit("accept")
    git("add", "secrets.json")
    report = json.loads(project.evalkit("check", "--json").stdout)
    assert "have them: cache/hits.json, store.db." in report["suites"]["s"]["remarks"][0]

    (project.root / "store.db").unlink()
    project.write("cache/hits.json", "[1]")
    case = project.cases("check", status=2)["one"]
    assert [hint.partition(", which git did not track, and which ")[::2] for hint in case["hints"]] == [
        ("the recording read cache/hits.json", "has another content here"),
        (
            "the recording read store.db",
            "is not here. Commit it or, if it is a cache, record again without it",
        ),
    ]
    assert f'File "{project.root}/app.py"' in case["error"]


def test_a_cache_that_was_filled_after_the_recording_is_named(project):
    project.pipeline("import os\ndef run(q): return open('cache').read() if os.path.exists('cache') else q")
    project.write("cassettes/s/one.yaml", NO_CALLS)
    project.write("cache", "q")
    assert "CI will not have them: cache." in project.evalkit("replay").stdout


def test_without_inotify_reads_are_told_by_access_times(project, monkeypatch):
    monkeypatch.setattr("evalkit.runner.workspace.inotify.Watch.start", lambda *_: False)
    for name in ("read", "folder/read", "unread"):
        project.write(name, "text")
    reads = AllReads(project.root, set(), is_copy=True)
    project.read("read")
    project.read("folder/read")
    assert reads.take() == {"read", "folder/read"}
    assert reads.take() == set()


def test_a_copy_refuses_a_write_by_full_path(project, in_copy):
    code = f"""
        import contextlib, subprocess

        def run(way):
            if way == "child":
                return subprocess.call("cd {project.root}; echo 2>&- > cache; true", shell=True)
            if way == "reader":
                return subprocess.run("cat {project.root}/app.py > copied", shell=True).returncode
            with contextlib.suppress(OSError):
                open("{project.root}/cache", "w")
    """
    project.pipeline(code, [{"id": way, "input": way} for way in ("child", "python", "reader")])
    printed = project.evalkit("record", status=1).stdout
    assert printed.count("failed: the program writes to cache by its full path") == 2
    assert "1 written" in printed
    assert not (project.root / "cache").exists()


@large
def test_a_hidden_native_write_lands_in_large_files_and_in_git(project, git, mechanism):
    code = """
        import os, subprocess

        def run(name):
            script = '''
                echo 1 >> large; echo 1 >> many/0; echo 1 >> node_modules/.cache/hits
                git -c user.name=T -c user.email=t@example.com commit -qm Second many/0
                git log --format=%s; cat many/0 node_modules/.cache/hits node_modules/package/index.js
            '''
            printed = subprocess.run(script, shell=True, capture_output=True, text=True).stdout
            return [os.path.getsize("large") - 2**26, *printed.split()]
    """
    project.pipeline(code, CASES)
    for number in range(600):
        project.write(f"many/{number}", "")
    git("add", "many")
    git("commit", "-m", "First")
    project.write("node_modules/.cache/hits", "")
    project.write("node_modules/package/index.js", "code")
    os.truncate(project.write("large", ""), 2**26)
    for name in "abc":
        project.write(f"cassettes/s/{name}.yaml", NO_CALLS)
    before = listing.list_tree(str(project.root))
    for output in outputs(project, "--jobs", "1").values():
        assert output[:3] + output[-3:] == [2, "Second", "First", "1", "1", "code"]
    assert listing.list_tree(str(project.root)) == before


def test_a_project_that_is_too_large_to_copy_is_refused(project, monkeypatch, tmp_path):
    def plan(*shared):
        return copy_plan.CopyPlan([project.root], [project.root / name for name in shared], Place(tmp_path))

    monkeypatch.setattr(copy_plan, "_CLONES_FILES", False)
    monkeypatch.setattr(copy_plan, "MAX_FILES", 20)
    os.truncate(project.write("models/weights", ""), 2**31 + 1)
    for number in range(30):
        project.write(f"pages/{number}", "")
    with pytest.raises(EvalkitError, match=r'(?s)more than 2 GiB.*share = \["./models/"\]'):
        plan("pages")
    with pytest.raises(EvalkitError, match=r'(?s)more than 20 files.*share = \["./pages/"\]'):
        plan("models")
    assert {"models", "pages"} <= plan("models", "pages").entries.keys()


@large
@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("echo >> $ROOT/cache", "cache"),
        ("echo >> $ROOT/notes.txt", "notes.txt"),
        ("test -e {root}/seen || touch {root}/seen", "seen"),
    ],
)
@pytest.mark.parametrize("line", ["def run(q): write()", "write()\nrun = str"])
def test_without_landlock_a_write_by_full_path_is_noticed(project, script, name, line):
    project.write("../root", str(project.root))
    script = f"ROOT=$(cat ../root); {script.format(root=project.root)}"
    project.pipeline(f"import os\ndef write(): os.system({script!r})\n{line}")
    project.write("cassettes/s/one.yaml", NO_CALLS)
    case = project.cases("replay", env=system(project, NO_LANDLOCK))["one"]
    assert f"these files changed while the case ran: {name}." in case["error"]


def test_without_landlock_one_write_of_an_untracked_file_is_noticed(project, git):
    root = project.write("../root", str(project.root)).resolve()
    script = f"cd $(cat {root}); test -e result.txt || echo old > result.txt; cat result.txt"
    project.pipeline(f"import subprocess\ndef run(q): return subprocess.getoutput({script!r})")
    project.write("cassettes/s/one.yaml", NO_CALLS)
    git.commit()
    case = project.cases("replay", env=system(project, NO_LANDLOCK))["one"]
    assert "these files changed while the case ran: result.txt." in case["error"]


@large
def test_without_landlock_the_writes_of_others_are_not_blamed(project):
    code = """
        import os, subprocess, sys
        print("imported", file=sys.stderr)

        def run(name):
            subprocess.run("touch signs/running; until test -e signs/saved; do sleep 0.01; done", shell=True)
            return open("prompt.txt").read()
    """
    project.pipeline(code, CASES, 'share = ["./signs/"]')
    project.write("prompt.txt", "text")
    for name in "abc":
        project.write(f"cassettes/s/{name}.yaml", NO_CALLS)
    is_over = threading.Event()

    def work_meanwhile():
        wait_for((project.root / "signs/running").exists)
        project.write("prompt.txt", "text")
        project.write("cache.py", "")
        project.write("server.db", "")
        project.write("signs/saved", "")
        while not is_over.wait(0.01):
            (project.root / "server.db").touch()

    threading.Thread(target=work_meanwhile).start()
    command = f"{sys.executable} -m evalkit replay --jobs 2 2>&1 | tee out.log"
    try:
        subprocess.run(command, shell=True, cwd=project.root, env=os.environ | system(project, NO_LANDLOCK))
    finally:
        is_over.set()
    assert "3 new" in project.read("out.log")


@large
def test_compare_leaves_ignored_files_alone(project, git, mechanism):
    code = """
        import subprocess

        def run(path):
            if path.endswith("by-python"):
                open(path, "w").close()
            subprocess.run(f"echo old >> {path}", shell=True, check=False)
            return open(path).read()
    """
    paths = {
        "small": "store/rows",
        "large": "many/0",
        "full": f"{project.root}/store/other",
        "python": f"{project.root}/store/by-python",
    }
    project.pipeline(code, [{"id": name, "input": path} for name, path in paths.items()])
    project.write(".gitignore", "store\nmany\n")
    for name in ("store/rows", "store/other", *(f"many/{number}" for number in range(2001))):
        project.write(name, "first\n")
    for name in paths:
        project.write(f"cassettes/s/{name}.yaml", NO_CALLS)
    git.commit()
    project.write("app.py", "def run(path): return ''")
    before = contents(project)
    found = {case.case.id: case for case in evalkit.compare_revision("HEAD", root=project.root).cases}
    assert contents(project) == before
    assert found["small"].before.output == found["large"].before.output == "first\nold\n"


@large
def test_compare_finds_an_old_write_that_the_system_cannot_refuse(project, git):
    project.pipeline(f"import os\ndef run(_): return os.system('echo old >> {project.root}/store/new')")
    project.write(".gitignore", "store\n")
    project.write("store/rows", "first\n")
    project.write("cassettes/s/one.yaml", NO_CALLS)
    git.commit()
    project.write("app.py", "def run(_): return 0")
    found = project.cases("compare", "HEAD", status=2, env=system(project, NO_LANDLOCK))
    assert "at HEAD: these files changed while the case ran: store/new" in found["one"]["reasons"][0]


@large
def test_a_killed_command_leaves_the_project_as_it_was(project, mechanism, tmp_path):
    code = """
        import os, time

        def run(name):
            open("app.py", "w").close()
            open("signs/written", "w").close()
            time.sleep(60)
    """
    project.pipeline(code, settings='share = ["./signs/"]')
    before = contents(project)
    temp = tmp_path / "temp"
    temp.mkdir()
    command = [sys.executable, "-m", "evalkit", "record"]
    with subprocess.Popen(command, cwd=project.root, env={**os.environ, "TMPDIR": str(temp)}) as process:
        wait_for((project.root / "signs/written").exists)
        process.send_signal(signal.SIGKILL)
    wait_for(lambda: not os.listdir(temp))
    assert contents(project, "signs") == before


@large
@pytest.mark.skipif(not shutil.which("setpriv") or os.geteuid() != 0, reason="it drops root's privileges")
@pytest.mark.parametrize("dropped", ["-sys_admin,-net_admin", "-sys_admin,-net_admin,-setfcap"])
def test_it_needs_no_privilege(project, dropped):
    project.pipeline("import os\ndef run(name): os.mkdir('once')", CASES)
    command = ["setpriv", "--bounding-set", dropped, sys.executable, "-m", "evalkit", "record", "--jobs", "1"]
    subprocess.run(command, cwd=project.root, check=True)
    assert not (project.root / "once").exists()


def test_a_shared_file_must_exist(project):
    project.pipeline("def run(q): return q", settings='share = ["./results.json"]')
    assert "`share` names results.json, which does not exist" in project.evalkit("record", status=1).stderr


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
