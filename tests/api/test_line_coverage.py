"""`check --coverage` writes data that coverage.py's own commands read."""

import json
import subprocess
import sys

import pytest

APP = """
import multiprocessing, sys, threading
import helper
AT_IMPORT = 1

def in_thread():
    return 1

def in_child(n):
    return n + 1

def run(kind):
    if kind == "thread":
        thread = threading.Thread(target=in_thread)
        thread.start()
        thread.join()
    elif kind == "child":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(in_child, [1])
    elif kind == "never":
        return "unreached"
    return [helper.NAME, sys.gettrace() is None]
"""


@pytest.fixture
def accepted(project):
    kinds = ["a", "b", "thread", *(["child"] if sys.platform == "linux" else [])]
    project.pipeline(APP, [{"id": kind, "input": kind} for kind in kinds])
    project.write("helper.py", "NAME = 'x'\n")
    project.write("unused.py", "A = 1\n")
    project.evalkit("record")
    project.evalkit("accept")
    return project


def files(project):
    command = [sys.executable, "-m", "coverage", "json", "-q", "--show-contexts", "-o", "-"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["files"]


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_it_has_the_lines_of_the_import_of_threads_and_of_children(accepted):
    assert "coverage report" in accepted.evalkit("check", "--coverage").stdout
    found = files(accepted)
    assert {name: file["missing_lines"] for name, file in found.items()} == {
        "app.py": [20],
        "helper.py": [],
        "unused.py": [1],
    }
    assert found["app.py"]["contexts"]["6"] == ["thread"]


@pytest.mark.large
@pytest.mark.parametrize("isolation", ["fork", "process", "worker"])
@pytest.mark.parametrize("overlay", ["1", "0"], ids=["overlay", "copy"])
def test_the_users_settings_hold_and_paths_are_real(accepted, isolation, overlay):
    settings = f"""
        [run]
        branch = true
        source = {accepted.root}
        omit = helper.py
        data_file = out/lines
        relative_files = {isolation == "fork"}
        concurrency = multiprocessing
        sigterm = true
    """
    accepted.write(".coveragerc", settings)
    accepted.evalkit("check", "--coverage", "--isolation", isolation, "-j2", env={"EVALKIT_OVERLAY": overlay})
    found = files(accepted)
    assert found.keys() == {"app.py", "unused.py"}
    assert found["app.py"]["missing_branches"] == [[19, 20]]
    assert not (accepted.root / ".coverage").exists()


@pytest.mark.large
def test_the_report_is_that_of_a_plain_check_and_names_what_is_lost(accepted):
    accepted.edit("app.py", '"never":\n        return "unreached"', '"a":\n        import os; os.abort()')
    accepted.edit("helper.py", "x", "y")
    verdicts = [
        {name: case["verdict"] for name, case in accepted.cases("check", *flags, status=2).items()}
        for flags in ([], ["--coverage"])
    ]
    assert verdicts[0] == verdicts[1]
    assert "Lines of 1 case may be missing" in accepted.evalkit("check", "--coverage", status=2).stdout


@pytest.mark.large
def test_what_it_cannot_serve_is_refused(accepted):
    def error(*flags):
        return accepted.evalkit("check", "--coverage", *flags, status=1).stderr

    assert "without --shard" in error("--shard", "1/2")
    accepted.write(".coveragerc", "[run]\nbranch = perhaps\n")
    assert "Mend its settings" in error()
    accepted.write(".coveragerc", "[run]\nplugins = no_such_plugin\n")
    assert "no_such_plugin" in error()
    assert "Traceback" not in error()
    accepted.write("evalkit.toml", '[suites.s]\ncommand = ["true"]\n')
    assert "Python `target`" in error()
