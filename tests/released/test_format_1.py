"""Today's evalkit opens the files that the first release wrote, and finds every case the same.

Mend the product where one of these fails, never the files: see make.py. The tests use the command line alone,
so that they hold however the code behind it is arranged.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.project import Project

STORED = Path(__file__).parent / "format_1"

PIPELINE_CASES = {
    "calls": [
        "race-as-completed",
        "race-wait",
        "race-asyncio",
        "race-cancel",
        "identical-requests",
        "failures",
        "retry",
        "streams",
        "bodies",
        "secret-key",
        "secret-token",
        "secret-cookie",
        "chance-and-date",
        "client-requests",
        "client-httpx",
        "client-urllib",
        "client-aiohttp",
    ],
    "functions": ["values", "exception", "generator", "coroutine", "pin"],
    "startup": ["call-at-import"],
    "ranked": ["green", "shallow", "maté-a2fd68", "龙井", "No Results?"],
    "command": ["through-the-proxy"],
    "imported": ["har", "vcrpy"],
}

# The status and the tier of each golden.
GOLDENS = {
    ("answers", "difflib-pass"): ("pass", "tier2-lexical-difflib"),
    ("answers", "difflib-fail"): ("fail", "tier2-lexical-difflib"),
    ("wiki", "asserts-pass"): ("pass", "tier1-asserts"),
    ("wiki", "asserts-fail"): ("fail", "tier1-asserts"),
    ("wiki", "embedding-pass"): ("pass", "tier2-embedding"),
    ("wiki", "embedding-fail"): ("fail", "tier2-embedding"),
    ("wiki", "judge-pass"): ("pass", "tier3-judge"),
    ("wiki", "judge-fail"): ("fail", "tier3-judge"),
    ("wiki", "no-output"): ("no-output", None),
}

CASES = {(suite, name) for suite, names in PIPELINE_CASES.items() for name in names} | set(GOLDENS)
SAVED_SUITES = ["ranked", "startup", "wiki"]
WIKIEVAL = [
    "wiki",
    "--evals-dir=goldens/wiki",
    "--outputs=outputs.json",
    "--config=wikieval.yaml",
    "--baseline=wikieval.json",
    "--check",
]


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A copy of the project, with this interpreter as the `python` of its command."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return Project(shutil.copytree(STORED, tmp_path / "project"))


def report(project, *args, status=0):
    """Runs a command, and returns its report's cases by suite and id."""
    cases = json.loads(project.evalkit(*args, "--json", status=status).stdout)["cases"]
    return {(case["suite"], case["id"]): case for case in cases}


def verdicts(cases):
    return {key: case["verdict"] for key, case in cases.items()}


def baselines(project):
    """Returns the entries of every suite's baseline, by suite and id."""
    entries = {}
    for path in project.root.glob("goldens/*/baseline.json"):
        for name, entry in json.loads(path.read_bytes())["cases"].items():
            entries[path.parent.name, name] = entry
    return entries


def assert_kept(old, new, place):
    """Asserts that `new` holds all that `old` does. Its mappings may have gained keys."""
    if not isinstance(old, dict):
        assert new == old, place
        return
    for key, value in old.items():
        assert key in new, place
        assert_kept(value, new[key], f"{place}.{key}")


def test_every_case_is_the_same(released):
    cases = report(released, "check")
    assert verdicts(cases) == dict.fromkeys(CASES, "same")
    for key, (status, tier) in GOLDENS.items():
        assert (cases[key]["status"], cases[key]["decision"]["decided_by"]) == (status, tier), key
    for key, entry in baselines(released).items():
        assert cases[key]["output"] == entry.get("output"), key
        assert not any(cases[key]["calls"].values()), key
        for name, value in entry.get("metrics", {}).items():
            assert cases[key]["metrics"][name] == pytest.approx(value, abs=1e-4), key


def test_accept_loses_nothing_of_the_baselines(released):
    before = baselines(released)
    released.evalkit("accept")
    after = baselines(released)
    assert set(before) == set(after) == CASES
    for key, entry in before.items():
        assert_kept(entry, after[key], "/".join(key))


def test_a_saved_baseline_of_several_suites_is_the_same(released):
    for suite in SAVED_SUITES:
        (released.root / "goldens" / suite / "baseline.json").unlink()
    cases = report(released, "replay", *SAVED_SUITES, "--compare", "saved.json")
    assert verdicts(cases) == {key: "same" for key in CASES if key[0] in SAVED_SUITES}


def test_a_wikieval_baseline_passes_until_a_pass_is_lost(released):
    results = json.loads(released.evalkit(*WIKIEVAL, "--json").stdout)
    stored = json.loads(released.read("wikieval.json"))["goldens"]
    assert {result["id"] for result in results} == {name for suite, name in GOLDENS if suite == "wiki"}
    found = {result["id"]: (result["pass"], result["score"]) for result in results}
    for name, entry in stored.items():
        assert found[name] == (entry["pass"], entry["score"]), name
    released.edit("outputs.json", "For 2 minutes.", "Briefly.")
    released.evalkit(*WIKIEVAL, status=2)


def test_lint_finds_no_fault(released):
    released.evalkit("lint")


def test_show_opens_every_cassette_of_calls_and_functions(released):
    for suite, answer in [("calls", "龙井茶"), ("functions", "books knows tea")]:
        options = [f"--case={name}" for name in PIPELINE_CASES[suite]]
        assert answer in released.evalkit("show", suite, *options, "--verbose").stdout


def test_edits_of_programs_and_stored_answers_fail_their_cases_alone(released):
    released.edit("ranked.py", "results[:depth]", "results[: 1 if depth == 2 else depth]")
    released.edit("startup.py", '"q": query', '"q": query.upper()')
    released.edit("cassettes/imported/har.yaml", '"oolong"', '"puer"')
    released.edit("cassettes/functions/pin.yaml", '"paid"', '"other"')
    released.edit("goldens/wiki/verdicts.json", '"score": 0.9,', '"score": 0.1,')
    cases = report(released, "check", "ranked", "startup", "imported", "functions", "wiki", status=2)
    assert {key: case["verdict"] for key, case in cases.items() if case["failed"]} == {
        ("ranked", "shallow"): "regressed",
        ("startup", "call-at-import"): "stale",
        ("imported", "har"): "changed",
        ("functions", "pin"): "changed",
        ("wiki", "judge-pass"): "regressed",
    }


@pytest.mark.parametrize(
    ("suite", "name", "kind"),
    [
        ("startup", "cassettes/startup/call-at-import.yaml", "evalkit-cassette"),
        ("startup", "goldens/startup/baseline.json", "evalkit-baseline"),
        ("wiki", "goldens/wiki/verdicts.json", "evalkit-verdicts"),
    ],
)
def test_a_newer_format_is_refused(released, suite, name, kind):
    released.edit(name, f"{kind}/1", f"{kind}/999")
    assert f"{kind}/999" in released.evalkit("check", suite, status=1).stderr
