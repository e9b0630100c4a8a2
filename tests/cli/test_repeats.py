"""`repeat` and the gate `significant` through the commands, with a model that is sometimes wrong."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from support.server import Server

APP = """
import os
from urllib.request import urlopen

def run(question):
    with urlopen(f"URL/ask?q={question}") as response:
        return response.read().decode() + os.environ.get("ENDING", "")
"""


class Model:
    """Numbers its answers to each question, and is wrong where `is_wrong(question, number)`."""

    def __init__(self, is_wrong):
        self.is_wrong = is_wrong
        self.asked = Counter()

    def __call__(self, request):
        question = request.query["q"]
        self.asked[question] += 1
        number = self.asked[question]
        return f"{'wrong' if self.is_wrong(question, number) else 'right'} {number}"


def start(project, server, size, settings):
    cases = [{"id": f"q{n}", "input": f"q{n}", "asserts": ["contains:right"]} for n in range(size)]
    project.pipeline(APP.replace("URL", server.url), cases, settings)


@pytest.mark.large
def test_the_gate_passes_a_model_that_is_sometimes_wrong_and_fails_one_that_got_worse(project):
    model = Model(lambda question, number: (question, number) in {("q0", 2), ("q1", 3), ("q2", 4)})
    with Server({"/ask": model}) as server:
        start(project, server, 7, 'repeat = 2\ngate = "significant"')
        assert "7 cases, 14 recordings, 14 calls" in project.evalkit("record").stdout
        project.evalkit("accept")
        project.evalkit("record")
        out = project.evalkit("check").stdout
        assert "Passing only sometimes, 2 cases: q1 (1 of 2), q2 (1 of 2)." in out
        assert "The smallest fall" in out
        assert "no fall could be significant" in project.evalkit("check", "--case", "q1", status=1).stderr

        model.is_wrong = lambda question, number: True
        project.evalkit("record")
        assert "mean score 0.9286 → 0, which is significantly" in project.evalkit("check", status=2).stdout


@pytest.mark.large
def test_every_command_follows_the_recordings(project):
    def git(*args):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *identity, *args], cwd=project.root, check=True, capture_output=True)

    model = Model(lambda question, number: (question, number) == ("q0", 2))
    with Server({"/ask": model}) as server:
        start(project, server, 2, 'repeat = 1\n[suites.s.variants.loud]\n"$ENDING" = "!"')
        project.evalkit("record")
        first = project.read("cassettes/s/q0.yaml")
        project.edit("evalkit.toml", "repeat = 1", "repeat = 3")
        assert project.cases("replay")["q0"]["reasons"] == ["recordings 2, 3: no cassette"]
        assert "q0 has no cassette of recording 3" in project.evalkit("lint", status=2).stdout
        project.evalkit("record", "--missing")
        project.evalkit("record", "--variant", "loud")
        assert model.asked == {"q0": 3, "q1": 3}
        assert project.read("cassettes/s/q0.yaml") == first
    case = project.cases("replay", "--variant", "loud")["q0"]
    assert [each["output"] for each in case["recordings"]] == ["right 1!", "wrong 2!", "right 3!"]
    table = project.evalkit("compare", "--variant", "default", "--variant", "loud").stdout
    assert table.count("0.8333") == 2 and "not in the baseline" not in table
    project.evalkit("accept")
    git("init")
    git("add", ".")
    git("commit", "-m", "Record")

    assert "cassettes/s/@3/q0.yaml" in project.evalkit("show", "q0").stdout
    project.evalkit("export", "--vcrpy", project.root.parent / "vcr")
    assert "wrong 2" in (project.root.parent / "vcr/s/@2/q0.yaml").read_text()
    assert "0.8333" in project.evalkit("ablate", "--fault", "500").stdout

    project.edit("app.py", ".decode()", '.decode().replace("3", "three")')
    out = project.evalkit("check", status=2).stdout
    assert "recording 3: the output changed" in out and "three" in out
    whole = project.cases("check", "--isolation", "worker", status=2)
    assert project.cases("compare", "HEAD", status=2)["q0"]["reasons"] == whole["q0"]["reasons"]
    project.evalkit("check", "--shard", "1/1", "--shard-file", "../shard.json", status=2)
    assert project.cases("merge", "../shard.json", status=2) == whole
    project.evalkit("accept")
    assert "q0, recording 3" in project.evalkit("diff").stdout

    project.edit("evalkit.toml", "repeat = 3", 'repeat = 2\ngate = "significant"')
    assert "no shard can tell" in project.evalkit("check", "--shard", "1/2", status=1).stderr
    project.evalkit("check", "--shard", "1/1", "--shard-file", "../shard.json")
    assert "no fall could be significant" in project.evalkit("merge", "../shard.json", status=1).stderr
    command = [sys.executable, "-m", "pytest", "--evalkit", "-k", "q1"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 1 and "no fall could be significant" in done.stdout

    project.evalkit("check", "--gate", "exact")
    assert "@3/q0.yaml" in project.evalkit("lint", status=2).stdout
    project.evalkit("prune")
    assert [path.parent.name for path in sorted(project.root.glob("cassettes/s/**/q0.yaml"))] == ["@2", "s"]
    assert "@3/q0.yaml" in project.evalkit("diff").stdout

    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        done = project.evalkit("check", "--gate", "exact", "--json", "--scheduler", cluster.scheduler_address)
    assert [len(case["recordings"]) for case in json.loads(done.stdout)["cases"]] == [2, 2]


DRAWS_AT_IMPORT = """
import random

print("imported")
drawn = random.random()

def run(question):
    return RESULT
"""


@pytest.mark.parametrize(("result", "imports"), [("question", 1), ("drawn", 3)])
def test_recordings_share_an_import_unless_its_seed_matters(project, result, imports):
    cases = [{"id": "a", "input": "a"}, {"id": "b", "input": "b"}]
    project.pipeline(DRAWS_AT_IMPORT.replace("RESULT", result), cases, "repeat = 3")
    project.evalkit("record")
    project.evalkit("accept")
    assert project.evalkit("check", "--jobs", "1").stderr.count("imported") == imports
