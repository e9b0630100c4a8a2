"""`check --shard` and `merge`, against the unsharded gate."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.graded import give, ranking
from support.project import Project
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution
from evalkit.remote.shards import shard_of

APP = (Path(__file__).with_name("programs") / "every_verdict.py").read_text("utf-8")
KEY = "k9Qz7Lm2Xw4Rt8Vb"
FORMATS = ("--markdown", "out/r.md", "--junit", "out/r.xml", "--html", "out/r.html")
NAMES = [f"c{number}" for number in range(12)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded"))
    cases = [{"id": f"q{n}", "input": f"q{n}", "relevant": {"a": 3}} for n in range(8)]
    with Server({"/": lambda _: [{"url": "a"}, {"url": "b"}]}) as server:
        project.pipeline(APP.replace("URL", server.url), cases)
        project.evalkit("record", env={"ENGINE_API_KEY": KEY})
    evalkit.accept(root=project.root)
    return project


@pytest.fixture
def pipeline(recorded, project):
    shutil.copytree(recorded.root, project.root, dirs_exist_ok=True)
    return project


@pytest.fixture
def given(project):
    give(project, dict.fromkeys(NAMES, ranking("ab")), [{"id": name, "relevant": {"a": 3}} for name in NAMES])
    evalkit.accept(root=project.root)
    return project


def shard(project, which, name=None, **options):
    path = project.root / "shards" / f"{name or which.replace('/', '-')}.json"
    report = evalkit.check(root=project.root, shard=which, shard_file=path, execution=Execution(1), **options)
    return path, report


def test_the_merged_report_is_the_unsharded_one_in_every_format(pipeline, tmp_path):
    pipeline.edit("app.py", "FLIP = False", "FLIP = True")
    pipeline.edit("goldens/s/cases.yaml", '"id": "q7"', '"id": "renamed"')

    def reports(project, *command):
        as_json = project.evalkit(*command, "--json", *FORMATS, status=2).stdout
        written = [project.read(name) for name in FORMATS[1::2]]
        return [as_json, project.evalkit(*command, status=2).stdout, *written]

    whole = reports(pipeline, "check", "--gate", "mean")
    for number in (1, 2, 3):
        flags = "--shard", f"{number}/3", "--shard-file", f"shards/job{number}/shard.json"
        done = subprocess.run(
            [sys.executable, "-m", "evalkit", "check", "--gate", "mean", *flags],
            cwd=pipeline.root,
            env={**os.environ, "ENGINE_API_KEY": KEY},
            capture_output=True,
            encoding="utf-8",
        )
        assert f"of shard {number}/3" in done.stdout, done.stderr
        assert KEY not in pipeline.read(flags[-1])
        assert json.loads(pipeline.read(flags[-1]))["schema"] == "evalkit-shard/1"
    elsewhere = Project(shutil.copytree(pipeline.root, tmp_path / "elsewhere"))
    assert reports(elsewhere, "merge", "shards") == whole

    report = json.loads(whole[0])
    assert {case["verdict"] for case in report["cases"]} == {"same", "regressed", "error", "stale", "missing"}
    assert report["suites"]["s"]["failures"]
    assert report["suites"]["s"]["changes"]["ndcg"]["losses"] == 3


def test_a_shard_file_leaves_the_comparison_of_requests_to_the_merge(pipeline):
    pipeline.edit("app.py", "FLIP = False", "FLIP = True")
    path, report = shard(pipeline, "1/1", cases=["q3"])
    [run] = json.loads(path.read_bytes())["runs"]["s"]
    assert report.cases[0].run.findings[0].changes
    assert "changes" not in run["findings"][0]
    assert evalkit.merge([path], root=pipeline.root).cases[0].run.findings == report.cases[0].run.findings


def test_each_case_is_in_one_shard_and_stays_there(given):
    def split(total):
        reports = [evalkit.check(root=given.root, shard=f"{n + 1}/{total}") for n in range(total)]
        return [[case.id for case in report.cases] for report in reports], [report.ok for report in reports]

    parts, passed = split(3)
    assert sorted(name for part in parts for name in part) == sorted(NAMES)
    assert all(parts)
    assert all(passed)
    give(given, dict.fromkeys(NAMES, ranking("ab")), [{"id": n, "relevant": {"a": 3}} for n in NAMES[:0:-1]])
    again, passed = split(3)  # reordered, and c0 is missing
    assert list(map(set, again)) == list(map(set, parts))
    assert passed == ["c0" not in part for part in parts]
    suite = evalkit.check(root=given.root).suites[0].suite
    assert [shard_of(suite, name, 4).number for name in NAMES[:6]] == [4, 4, 4, 2, 4, 2]  # on any machine


def test_a_shard_with_no_case(given):
    done = [shard(given, f"{n}/4", cases=["c1"]) for n in (1, 2, 3, 4)]
    assert sorted(len(report.cases) for _, report in done) == [0, 0, 0, 1]
    assert [case.id for case in evalkit.merge([path for path, _ in done], root=given.root).cases] == ["c1"]
    empty = next(report.shard for _, report in done if not report.cases)
    printed = given.evalkit("check", "--case", "c1", "--shard", empty, *FORMATS).stdout
    assert printed.endswith(f"Passed: 0 cases of shard {empty}\n")


def test_only_the_merge_gates_the_mean(given):
    give(given, dict.fromkeys(NAMES, ranking("ab")) | {"c1": ranking("ba")})
    with pytest.raises(EvalkitError, match="no shard can tell whether the mean fell"):
        evalkit.check(root=given.root, shard="1/2", gate="mean")
    done = [shard(given, which, gate="mean") for which in ("1/2", "2/2")]
    assert all(report.ok and "merge" in report.suites[0].remarks[-1] for _, report in done)
    assert not evalkit.merge(given.root / "shards", root=given.root).ok


def test_files_that_are_not_one_whole_run(given):
    (one, _), (two, _) = shard(given, "1/2"), shard(given, "2/2")
    assert evalkit.merge([two, one], root=given.root).ok
    text = two.read_text()
    for files, why in [
        ([], "no shard file"),
        ([one], "missing: shard 2/2"),
        ([one, one, two], "shard 1/2 is there twice"),
        ([one, shard(given, "2/3")[0]], "not of one run"),
        ([one, shard(given, "2/2", "gate", gate="quality")[0]], "not of one run"),
        ([one, shard(given, "2/2", "some", cases=["c1"])[0]], "--case c1"),
        ([one, given.root / "none.json"], "cannot read"),
        ([one, given.root / "goldens/s/baseline.json"], "not a shard file"),
        ([one, given.write("cut.json", text[:-40])], "cut short or edited"),
        ([one, given.write("edited.json", text.replace('"a"', '"z"'))], "cut short or edited"),
        ([one, given.write("newer.json", text.replace("shard/1", "shard/2"))], "newer than this evalkit"),
    ]:
        with pytest.raises(EvalkitError, match=why):
            evalkit.merge(files, root=given.root)
    assert "missing: shard 2/2" in given.evalkit("merge", one, status=1).stderr


@pytest.mark.parametrize("with_git", [False, True])
def test_a_shard_of_another_checkout(pipeline, with_git):
    changes = [
        ("settings", "evalkit.toml", "[suites.s]", '[suites.s]\nignore = ["odd"]'),
        ("cases", "goldens/s/cases.yaml", '"a": 3', '"a": 2'),
        ("baseline", "goldens/s/baseline.json", '"url": "b"', '"url": "c"'),
        ("code", "app.py", "FLIP = False", "FLIP = True"),
        ("code" if with_git else "cassettes", "cassettes/s/q0.yaml", '"b"', '"c"'),
    ]
    if with_git:
        pipeline.write("prompt.txt", "Be brief.")
        changes.append(("code", "prompt.txt", "brief", "kind"))
        for command in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *command], cwd=pipeline.root, check=True)
    path, _ = shard(pipeline, "1/1", cases=["q0"])
    for what, name, old, new in changes:
        text = pipeline.read(name)
        pipeline.edit(name, old, new)
        with pytest.raises(EvalkitError, match=f"differ in their {what}"):
            evalkit.merge([path], root=pipeline.root)
        pipeline.write(name, text)
    pipeline.write("job.log", "left by this job")
    assert evalkit.merge([path], root=pipeline.root).ok


def test_a_shard_that_breaks_off_leaves_no_file_and_overwrites_no_other(given):
    path, _ = shard(given, "1/1")
    with pytest.raises(EvalkitError, match="there is no case"):
        shard(given, "1/1", cases=["nope"])
    assert not path.exists()
    with pytest.raises(EvalkitError, match="is a baseline, so evalkit will not"):
        evalkit.check(root=given.root, shard="1/1", shard_file=given.root / "goldens/s/baseline.json")
    assert evalkit.check(root=given.root).ok


@pytest.mark.parametrize("which", ["0/2", "3/2", "1", "", "1/0", "a/b", "1/99999", None])
def test_a_bad_shard(given, which):
    with pytest.raises(EvalkitError, match="I/N"):
        evalkit.check(root=given.root, shard=which, shard_file=given.root / "s.json")
