import json
import shutil
from difflib import SequenceMatcher

import pytest
from support.project import DATA, needs_data
from support.wiki_pages import BASELINE, CONFIG, EVALS, write_outputs, write_pages

from evalkit.api.lint import lint
from evalkit.api.wiki import self_test, wiki
from evalkit.errors import EvalkitError


@needs_data
def test_the_sample_project_unchanged(project):
    shutil.copytree(DATA / "wikieval", project.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    outputs = "harness/evals/wikieval-outputs.example.json"
    done = project.evalkit("wiki", "--outputs", outputs, "--check", "--json", status=2)
    rows = {row["id"]: (row["status"], row["pass"], row["score"]) for row in json.loads(done.stdout)}
    assert rows == {
        "adapt-modes-pick": ("no-output", None, None),
        "capproof-liveness": ("no-output", None, None),
        "r2-origin": ("ok", True, 1.0),
        "sql-active-users": ("ok", True, 1.0),
    }
    failed = [case.id for case in wiki(outputs, check=True, root=project.root).cases if case.failed]
    assert failed == ["adapt-modes-pick", "capproof-liveness"]
    assert self_test(root=project.root).ok
    assert lint(root=project.root) == []


def test_from_a_first_baseline_to_a_regression(project):
    write_pages(
        project,
        broken={"asserts": ["contains:Paris", "not-contains:Lyon"]},
        reworded={"asserts": ["icontains:yes"]},
        failing={"asserts": ["is-json"]},
        drifting={"expected": "the quick brown fox"},
        silenced={"asserts": ["is-json"]},
        deleted={"asserts": ["is-json"]},
        waiting={"rubric": "Is polite."},
        absent={"asserts": ["is-json"]},
    )
    project.write(CONFIG, "embedding: {backend: difflib}\nowner: the wiki")
    outputs = {"broken": "It is Paris today", "reworded": "Yes", "failing": "{", "waiting": "Hi"}
    outputs |= {"drifting": "the quick brown fix", "silenced": {"a": 1}, "deleted": "1"}
    write_outputs(project, **outputs)
    command = "wiki", "--outputs", "outputs.json"
    assert "--write-baseline" in project.evalkit(*command, "--check", status=1).stderr

    printed = project.evalkit(*command, "--write-baseline", "--json").stdout
    rows = {row["id"]: row for row in json.loads(printed)}
    first_check = rows["failing"]["checks"][0]
    assert first_check.items() >= {"assert": "is-json", "op": "is-json", "pass": False}.items()
    decisions = {name: (r["status"], r["pass"], r["score"], r["decided_by"]) for name, r in rows.items()}
    expected = {
        "failing": ("ok", False, 0.0, "tier1-asserts"),
        "drifting": ("ok", True, 0.9474, "tier2-lexical-difflib"),
        "waiting": ("needs-judge", None, None, "tier3-judge"),
        "absent": ("no-output", None, None, None),
    }
    assert decisions.items() >= expected.items()
    written = project.read(BASELINE)
    document = json.loads(written)
    assert (document["schema"], document["evals_dir"]) == ("wikieval-baseline/v1", EVALS)
    assert document["summary"] == {"goldens": 8, "decided": 6, "passed": 5}
    assert document["goldens"]["absent"] == {"pass": None, "score": None, "decided_by": None}
    assert document["goldens"]["broken"]["asserts"] == ["contains:Paris", "not-contains:Lyon"]

    write_pages(project, added={"asserts": ["contains:never"]})
    outputs |= {"reworded": "Oh yes", "added": "x", "failing": "["}
    write_outputs(project, **outputs)
    assert "added" in project.evalkit(*command, "--check").stdout

    (project.root / EVALS / "deleted.md").unlink()
    outputs |= {"broken": "It is Nice today", "drifting": "the quick brawn fix", "silenced": None}
    write_outputs(project, **outputs)
    shown = project.evalkit(*command, "--check", "--write-baseline", status=2).stdout
    assert "contains:Paris" in shown
    assert "[-Paris-]{+Nice+}" in shown
    assert project.read(BASELINE) == written
    cases = {case.id: case for case in wiki("outputs.json", check=True, root=project.root).cases}
    assert {name for name in cases if cases[name].failed} == {"broken", "drifting", "silenced", "deleted"}
    ratio = SequenceMatcher(None, "the quick brawn fix", "the quick brown fox").ratio()
    assert (cases["drifting"].status, cases["drifting"].metrics["score"]) == ("pass", round(ratio, 4))


def test_asserts_see_a_leaked_key_that_reports_and_the_baseline_do_not(project):
    key = "sk-live4f9a8b7c6d5e4f3a"
    write_pages(project, leak={"asserts": ["not-contains:sk-live", "json-path:url == none"]})
    write_outputs(project, leak={"url": f"https://a.example/?api_key={key}"})
    shown = project.evalkit("wiki", "--outputs", "outputs.json", "--write-baseline", "--json").stdout
    assert [check["pass"] for check in json.loads(shown)[0]["checks"]] == [False, False]
    assert key not in shown + project.read(BASELINE)


def test_the_self_test_and_lint_quote_no_secret_of_a_golden(project):
    url = "https://a.example/?api_key=planted1Aa"
    write_pages(project, leak={"expected": url, "asserts": ["contains:planted1", f"regex:({url}"]})
    (case,) = self_test(root=project.root).cases
    assert [check.passed for check in case.result.decision.checks] == [True, False]
    shown = project.evalkit("wiki", "--self-test", "--html", "report", status=2).stdout
    shown += project.evalkit("lint", status=2).stdout + project.read("report")
    assert "can never pass" in shown
    assert "planted1Aa" not in shown


@pytest.fixture
def accepted(project):
    write_pages(project, one={"asserts": ["contains:a"], "expected": "b"}, two={"asserts": ["is-json"]})
    wiki(write_outputs(project, one="a"), write_baseline=True, root=project.root)
    return project


def test_a_run_that_decided_nothing_keeps_the_baseline(accepted):
    before = accepted.read(BASELINE)
    for outputs in None, write_outputs(accepted, other="a"):
        with pytest.raises(EvalkitError, match="decided nothing"):
            wiki(outputs, write_baseline=True, root=accepted.root)
    assert accepted.read(BASELINE) == before


def test_writing_again_keeps_other_tools_keys_and_an_unchanged_date(accepted):
    document = json.loads(accepted.read(BASELINE)) | {"generated_at": "2020-01-01", "team": "docs"}
    document["goldens"]["one"]["owner"] = "docs"
    accepted.write(BASELINE, json.dumps(document))
    wiki("outputs.json", write_baseline=True, root=accepted.root)
    assert json.loads(accepted.read(BASELINE)) == document
    wiki(write_outputs(accepted, one="b"), write_baseline=True, root=accepted.root)
    after = json.loads(accepted.read(BASELINE))
    assert after["team"] == "docs"
    assert after["goldens"]["one"]["owner"] == "docs"
    assert after["summary"]["passed"] == 0
    assert after["generated_at"] != "2020-01-01"


def test_the_project_is_found_from_a_folder_inside_it(accepted):
    assert wiki("../outputs.json", check=True, root=accepted.root / "harness").ok


def test_self_test(accepted):
    shown = accepted.evalkit("wiki", "--self-test", status=2).stdout
    assert "✗ contains:a" in shown
    assert "two was not tested" in shown


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("outputs.json", "{", "outputs.json:1: not valid JSON"),
        (BASELINE, '{"schema": "wikieval-baseline/v1"}', 'no "goldens"'),
        (BASELINE, '{"schema": "wikieval-baseline/v1", "goldens": {"one": {"pass": "yes"}}}', "entry of one"),
        (CONFIG, "- a", "config.yaml:1: expected"),
        (CONFIG, "verified: 'false'", "config.yaml: verified must be true or false"),
        (CONFIG, "judge: {pass_treshold: 0.5}", "Did you mean 'pass_threshold'"),
        (CONFIG, "judge: {enabled: true}", "judge.model is not set"),
        (CONFIG, "judge: {rubric_prompt: Grade it}", "with {output} in it"),
        (CONFIG, "judge: {api_key_env: sk-123}", r"not the key itself\.$"),
        (CONFIG, "judge: {base_url: 'http://me:pw@host'}", "without credentials"),
        (CONFIG, "embedding: {threshold: 80}", "from 0 to 1"),
        (CONFIG, "embedding: {backend: openai}", "set embedding.model"),
        (f"{EVALS}/deep/one.md", "---\ninput: q\n---\n", r"deep/one\.md.*evals/one\.md"),
    ],
)
def test_bad_files_are_errors(accepted, name, text, message):
    accepted.write(name, text)
    with pytest.raises(EvalkitError, match=message):
        wiki("outputs.json", check=True, root=accepted.root)


@pytest.mark.parametrize("argument", ["outputs", "config", "evals_dir", "baseline"])
def test_a_path_that_was_given_must_exist(accepted, argument):
    with pytest.raises(EvalkitError, match="nowhere"):
        wiki(**{"outputs": "outputs.json", argument: "nowhere"}, check=True, root=accepted.root)


def test_lint(project):
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    write_pages(project, "goldens/s", good={"asserts": ["is-json"]})
    project.write("goldens/s/untyped.md", "---\ntype: ' '\ninput: q\n---\n## Origin\n")
    project.write("goldens/s/fenced.md", "---\ntype: eval\ninput: q\n---\n```\n## Origin\n```\n### Origin\n")
    project.write("goldens/s/prose.md", "No golden, so no rule applies.")
    project.write("goldens/s/cases.yaml", "- input: q\n  asserts:\n    - is-json\n    - 'regex:('")
    lines = project.evalkit("lint", status=2).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [
        "goldens/s/cases.yaml:4:",
        "goldens/s/fenced.md:1:",
        "goldens/s/untyped.md:1:",
        "3",
    ]
    assert lint(cases=["good"], root=project.root) == []


def test_a_golden_that_already_failed_can_still_lose_its_score(project):
    write_pages(
        project, unjudged={"expected": "the quick brown fox"}, silent={"expected": "the quick brown fox"}
    )
    write_outputs(project, unjudged="the slow dog", silent="the slow dog")
    project.write(CONFIG, "embedding: {backend: difflib}")
    first = wiki("outputs.json", write_baseline=True, root=project.root)
    assert all(case.status == "fail" and case.metrics["score"] > 0 for case in first.cases)
    project.write(CONFIG, "embedding: {backend: none}")
    write_outputs(project, unjudged="the slow dog")
    report = wiki("outputs.json", check=True, root=project.root)
    assert not report.ok
    lost = (f"score vanished: it was {first.cases[0].metrics['score']}",)
    assert {case.id: case.reasons for case in report.cases} == {"unjudged": lost, "silent": lost}


def test_advice_works_where_there_are_no_settings(project):
    write_pages(project, one={"asserts": ["contains:a"]})
    write_outputs(project, one="a")
    command = "wiki", "--outputs", "outputs.json", "--baseline", "my base.json"
    advice = "evalkit wiki --outputs outputs.json --baseline 'my base.json' --write-baseline"
    project.evalkit(*command, "--write-baseline")
    write_outputs(project, one="b")
    project.evalkit(*command, "--check", "--markdown", "r.md", "--html", "r.html", status=2)
    assert advice in project.read("r.md")
    for name in ("r.md", "r.html"):
        assert "evalkit accept" not in project.read(name)
        assert "evalkit replay" not in project.read(name)
    project.write("my base.json", "{")
    assert project.evalkit(*command, "--check", status=1).stderr.endswith(f"{advice}\n")
    assert "evalkit wiki --outputs" in project.evalkit("check", status=1).stderr
