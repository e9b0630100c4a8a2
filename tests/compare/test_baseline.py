import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.graded import ranking, suite_of

from evalkit.compare import baseline, baseline_text
from evalkit.compare.baseline_text import SCHEMA
from evalkit.errors import EvalkitError
from evalkit.grade.equality import identical
from evalkit.model import Decision, Result


@pytest.fixture
def suite(tmp_path):
    return suite_of(root=tmp_path)


def results(**outputs):
    return {name: Result(name, output, True, {"bytes": 1}, calls={}) for name, output in outputs.items()}


def test_the_file_has_a_line_for_each_result(suite):
    output = {**ranking(["中", "b"], score=1.0), "vector": [1, 2.5]}
    decision = Decision("pass", 0.91234, "tier3-judge", "m")
    result = Result(
        "q", output, True, {"ndcg": 1 / 3, "score": 0.91234}, decision, {"web": 2}, {"cassette": "c1"}
    )
    baseline.save(suite, {"q": result, "a": Result("a", decision=Decision("no-output"))})
    assert suite.baseline.read_text(encoding="utf-8") == (
        """{
  "schema": "evalkit-baseline/2",
  "cases": {
    "a": {
      "status": "no-output"
    },
    "q": {
      "status": "pass",
      "score": 0.9123,
      "decided_by": "tier3-judge",
      "model": "m",
      "metrics": {"ndcg": 0.3333},
      "calls": {"web": 2},
      "sources": {"cassette": "c1"},
      "output": {
        "results": [
          {"url": "中", "score": 1.0},
          {"url": "b", "score": 1.0}
        ],
        "vector": [1, 2.5]
      }
    }
  }
}
"""
    )


def test_outputs_come_back_exactly(suite):
    odd = [
        None,
        "",
        [],
        {},
        [[], {}],
        1.0,
        True,
        10**30,
        float("inf"),
        "\ud800\u2028\r\n\x00",
        {"a": {"": [1]}},
    ]
    saved = results(**{f"c{n}": output for n, output in enumerate([*odd, odd, {"output": odd}])})
    baseline.save(suite, saved)
    loaded = baseline.load(suite)
    assert loaded == saved
    assert all(identical(loaded[name].output, saved[name].output) for name in saved)


def test_a_bom_and_windows_line_ends_are_read(suite):
    baseline.save(suite, results(a=ranking("ab")))
    suite.baseline.write_bytes(b"\xef\xbb\xbf" + suite.baseline.read_bytes().replace(b"\n", b"\r\n"))
    assert baseline.load(suite) == results(a=ranking("ab"))


def test_saves_at_once_lose_no_entry(suite):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: baseline.save(suite, results(**{f"c{n}": n})), range(8)))
    assert len(baseline.load(suite)) == 8


@pytest.mark.skipif(not shutil.which("git"), reason="git is absent")
def test_git_merges_changes_to_neighbouring_cases(suite, tmp_path):
    def version(name, **outputs):
        baseline.save(suite, results(**outputs))
        return suite.baseline.rename(tmp_path / name)

    ours, base = version("ours", a="new", b="old"), version("base", a="old", b="old")
    theirs = version("theirs", a="old", b="new", c="added")
    subprocess.run(["git", "merge-file", ours, base, theirs], check=True)
    assert baseline.load(suite, ours) == results(a="new", b="new", c="added")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", ":1: .*not valid JSON"),
        (lambda text: text[:100], ":6: .*not valid JSON"),
        (lambda text: text.replace('    "b"', '<<<<<<< HEAD\n    "b"'), ":9: .*merge conflict"),
        (lambda text: text.replace('"b"', '"a"'), ':9: .*"a" is in it twice'),
        (lambda text: text.replace('"output": 2', '"outptu": 2'), ":12: .*bad 'outptu'"),
        (lambda text: text.replace('"bytes": 1', '"bytes": "1"'), ":5: .*bad 'metrics'"),
        (lambda text: text.replace('"cases"', '"case"'), ':1: .*no "cases"'),
        (lambda text: json.dumps({"schema": SCHEMA, "cases": {"a": {}}}), ":1: .*holds no result"),
        (lambda text: "{}", ':1: .*"schema"'),
        (lambda text: "[" * 100_000, ":1: .*damaged"),
        (lambda text: text.replace("baseline/2", "baseline/3"), ": .*newer than this evalkit"),
    ],
)
def test_damage_is_named_and_never_overwritten(suite, damage, message):
    baseline.save(suite, results(a=1, b=2))
    text = damage(suite.baseline.read_text())
    suite.baseline.write_text(text)
    for use in (lambda: baseline.load(suite), lambda: baseline.save(suite, results(a=3))):
        with pytest.raises(EvalkitError, match=f"baseline.json{message}"):
            use()
    assert suite.baseline.read_text() == text


def test_reading_in_pieces_gives_what_json_would_or_gives_way(suite, monkeypatch):
    outputs = {f"c{n}": {**ranking("ab中"), "deep": {"a": {"b": n}}, "text": "\n    },"} for n in range(6)}
    baseline.save(suite, results(**outputs))
    lines = suite.baseline.read_text(encoding="utf-8").splitlines(keepends=True)
    rng = random.Random(0)
    files_read = 0
    for attempt in range(600):
        monkeypatch.setattr(baseline_text, "_BLOCK_SIZE", rng.choice([1, 50, 700, 10**6]))
        edited = list(lines)
        start, end = sorted(rng.choices(range(len(lines) + 1), k=2))
        if attempt >= 20:  # as a bad merge would: some lines are lost, or come twice
            edited[start:end] = edited[start:end] * rng.choice([0, 2])
        suite.baseline.write_bytes("".join(edited).encode())
        document = baseline_text.read_one_suite(suite.baseline)
        if document:
            files_read += 1
            assert identical(document, json.loads("".join(edited)))
            assert len(document["cases"]) == sum(line.startswith('    "') for line in edited)
        else:
            assert edited != lines
    assert 40 < files_read < 500
