"""The main job: record from live engines, stop them, change the pipeline, and read the gate."""

import json
import shutil
import subprocess
import sys

import pytest
from support.examples import copy_examples
from support.project import DATA, needs_data

PIPELINE = "examples/metasearch/pipeline.py"


def small_corpus(examples):
    examples.record("metasearch")
    return "metasearch", 12


def cranfield(examples):
    shutil.rmtree(examples.root / "goldens")
    script = examples.root / "examples" / "cranfield.py"
    subprocess.run([sys.executable, script, DATA / "cranfield", examples.root], check=True)
    examples.record("cranfield", corpus=DATA / "cranfield" / "docs.jsonl")
    return "cranfield", 225


def ranking(case):
    return [result["url"] for result in case["output"]["results"]]


@pytest.mark.parametrize("collection", [small_corpus, pytest.param(cranfield, marks=needs_data)])
@pytest.mark.large
def test_the_gate_shows_what_a_change_did(tmp_path, monkeypatch, collection):
    examples = copy_examples(tmp_path, monkeypatch)
    suite, count = collection(examples)  # the engines are stopped once this returns
    examples.evalkit("accept", suite)

    before = examples.cases("check", suite)
    assert [case["verdict"] for case in before.values()] == ["same"] * count
    assert not any(case["output"]["failed"] for case in before.values())
    cassettes = [path.read_text(encoding="utf-8") for path in examples.root.glob(f"cassettes/{suite}/*.yaml")]
    assert any("busy, try again" in cassette for cassette in cassettes), "no retry was recorded"

    examples.edit(PIPELINE, '"titles": 0.5', '"titles": 5.0')
    after = examples.cases("check", suite, status=2)
    ndcg = {id: [round(run[id]["metrics"]["ndcg"], 4) for run in (before, after)] for id in before}
    fell = [id for id, (old, new) in ndcg.items() if new < old]
    assert fell
    for id in fell:
        assert after[id]["verdict"] == "regressed"
        assert any(reason.startswith("ndcg") for reason in after[id]["reasons"])
    for id, case in after.items():
        old, new = ranking(before[id]), ranking(case)
        assert set(case["diff"]["entered"]) == set(new) - set(old)
        assert set(case["diff"]["left"]) == set(old) - set(new)
        assert old == new or case["diff"]["moved"] or set(old) != set(new)
        for move in case["diff"]["moved"]:
            assert old[move["from"] - 1] == move["key"] == new[move["to"] - 1]
    moved = next(id for id in fell if after[id]["diff"]["moved"])
    shown = examples.evalkit("check", suite, "--case", moved, status=2).stdout
    assert moved in shown
    assert after[moved]["diff"]["moved"][0]["key"] in shown

    examples.edit(PIPELINE, '"titles": 5.0', '"titles": 0.5')
    examples.edit(PIPELINE, "round(score, 4)", "round(100 * score, 2)")
    for id, case in examples.cases("check", suite, status=2).items():
        diff = case["diff"]
        assert case["verdict"] == "changed"
        assert diff["entered"] == diff["left"] == diff["moved"] == []
        changed = {(field["key"], field["path"]) for field in diff["fields"]}
        assert changed == {(url, "score") for url in ranking(before[id])}

    examples.evalkit("accept", suite)
    assert json.loads(examples.evalkit("check", suite, "--json").stdout)["ok"]
