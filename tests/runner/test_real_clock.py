"""Where real time cannot decide, the recording does, but only for the code that was proved."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Server

from evalkit.model import Suite
from evalkit.runner import program_files

PROGRAM = (Path(__file__).parent / "programs" / "on_the_real_clock.py").read_text("utf-8")
SCRIPT = """
    ask() { curl -s -o /dev/null "$URL/?name=$1&wait=$2"; echo $1; }
    race() { (sleep 0.0; ask a 0.3) & sleep ${DELAY:-0}; ask b 0.5; wait; }
    case $(cat) in
        by_arrival) race ;;
        sorted) race | sort ;;
    esac
"""


@pytest.fixture
def server(monkeypatch):
    with Server({"*": answer}) as server:
        monkeypatch.setenv("URL", server.url)
        yield server


def verdicts(project, status):
    return {name: case["verdict"] for name, case in project.cases("check", status=status).items()}


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")
@pytest.mark.parametrize("delay", ["0", "0.1"], ids=["quiet", "busy"])
def test_a_commands_race_that_an_edit_narrowly_flips_is_not_green(project, server, monkeypatch, delay):
    project.write("run.sh", SCRIPT)
    project.write("evalkit.toml", '[suites.s]\ncommand = ["sh", "run.sh"]\n')
    project.write(
        "goldens/s/cases.yaml", json.dumps([{"id": n, "input": n} for n in ("by_arrival", "sorted")])
    )
    project.evalkit("record")
    for path in project.root.glob("cassettes/s/*.yaml"):  # as if the engine had answered in a dead heat
        text = re.sub(r"(order: \d), ms: \d+(, transfer: \d+)?", r"\1, ms: 300", path.read_text())
        path.write_text(re.sub(r"start: [\d.]+", "start: 0", text))
    project.evalkit("accept")
    project.write("README.md", "No part of the program.")
    project.evalkit("check")
    project.edit("run.sh", "sleep 0.0", "sleep 0.01")
    monkeypatch.setenv("DELAY", delay)  # as if the machine put off the other call, which hides the flip
    assert verdicts(project, 2) == {"by_arrival": "stale", "sorted": "same"}
    assert "run.sh changed since the recording" in project.evalkit("check", status=2).stdout


@pytest.mark.large
def test_a_function_on_the_real_clock_is_held_to_its_edits(project, server):
    names = ["first_completed", "bare_threads", "in_any_order", "no_longer_awaited", "waits_longer"]
    write_scenarios(project, PROGRAM, names)
    project.evalkit("record", "-j3")
    project.evalkit("accept", "-j3")
    project.edit("app.py", "EDITED = False", "EDITED = True")
    project.jobs = 3
    assert verdicts(project, 2) == {**dict.fromkeys(names, "stale"), "in_any_order": "same"}


@pytest.mark.large
def test_recording_what_is_missing_settles_it(project, server):
    write_scenarios(project, PROGRAM, ["bare_threads"])
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "EDITED = False", "EDITED = True")
    project.evalkit("record", "--missing")
    assert len(server.requests) == 2
    case = project.cases("check", status=2)["bare_threads"]
    assert (case["verdict"], case["output"]) == ("changed", ["b", "a"])


@pytest.mark.parametrize("count", [1, 30])
def test_only_an_edit_of_the_program_counts_as_one(project, count):
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    names = [f"app/{number}.js" for number in range(count)]
    for name in (*names, "scratch.py", "config.toml", "words.txt", "README.md", "tests/a.js", "report.json"):
        project.write(name, "1\n")
    suite = Suite("s", project.root, *[project.root / "cassettes"] * 3)
    stored = program_files.digests(suite, ["words.txt"])
    subprocess.run(["git", "add", "."], cwd=project.root, check=True)
    for name in ("README.md", "tests/a.js", "report.json", "build/lib/new.py"):
        project.write(name, "22\n")
    (project.root / "scratch.py").unlink()
    (project.root / names[0]).write_bytes(b"1\r\n")
    assert program_files.changed(stored, suite) == []
    for name in (names[0], "config.toml", "words.txt"):
        project.write(name, "22\n")
    code = names[0] if count == 1 else "app/"
    changed = program_files.changed(stored, suite._replace(env={"DELAY": "1"}))
    assert changed == [code, "config.toml", "words.txt", "(settings)"]


def test_an_edit_of_a_large_data_file_counts_as_one(project):
    text = "word\n" * 2**18
    project.write("words.txt", text)
    suite = Suite("s", project.root, *[project.root / "cassettes"] * 3)
    stored = program_files.digests(suite, ["words.txt"])
    (project.root / "words.txt").write_bytes(text.replace("\n", "\r\n").encode())
    assert program_files.changed(stored, suite) == []
    project.write("words.txt", text + "more\n")
    assert program_files.changed(stored, suite) == ["words.txt"]
