"""`tune` on the example metasearch, with its own queries and with Cranfield's."""

import json
import shutil
import subprocess
import sys

import pytest
from support.examples import copy_examples
from support.project import DATA, needs_data

import evalkit
from evalkit.report.tune import json_report

pytestmark = pytest.mark.large

PIPELINE = "examples/metasearch/pipeline.py"


@pytest.fixture(scope="module")
def cranfield(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        examples = copy_examples(tmp_path_factory.mktemp("cranfield"), monkeypatch)
        shutil.rmtree(examples.root / "goldens")
        script = examples.root / "examples" / "cranfield.py"
        subprocess.run([sys.executable, script, DATA / "cranfield", examples.root], check=True)
        examples.record("cranfield", corpus=DATA / "cranfield" / "docs.jsonl")
        yield examples


def tuned(project, suite):
    report = evalkit.tune([suite], root=project.root)  # a busy machine could pass a command's time limit
    return json.loads(json_report.render(report))["suites"][suite]


def test_the_example_can_be_tuned(tmp_path, monkeypatch):
    examples = copy_examples(tmp_path, monkeypatch)
    examples.record("metasearch")
    found = tuned(examples, "metasearch")
    assert {trial["status"] for trial in found["trials"]} <= {"ok", "limit"}
    assert (found["search"], found["no_effect"], found["read_at_import"]) == ("grid", [], [])


@needs_data
def test_cranfields_best_point_is_not_recommended(cranfield):
    found = tuned(cranfield, "cranfield")
    assert len(found["trials"]) == 60
    assert (round(found["current"], 4), round(found["best_score"], 4)) == (0.3581, 0.3619)
    assert found["held_out"] < found["current"]
    assert not found["recommended"]


@needs_data
def test_a_bad_pipeline_gets_a_recommendation_that_check_confirms(cranfield):
    program, settings = cranfield.read(PIPELINE), cranfield.read("evalkit.toml")
    try:
        cranfield.edit(PIPELINE, '"titles": 0.5', '"titles": -1.0')
        cranfield.edit("evalkit.toml", "[0, 0.35, 0.7, 1.4]", "[0.7]")  # a part of the grid will do
        cranfield.edit("evalkit.toml", "[1, 10, 60]", "[1, 10]")
        cranfield.evalkit("accept")
        found = tuned(cranfield, "cranfield")
        assert found["recommended"]

        cranfield.write("evalkit.toml", f"{cranfield.read('evalkit.toml')}\n{found['variant']}\n")
        goldens = cranfield.root / "goldens" / "cranfield"
        shutil.copy(goldens / "baseline.json", goldens / "baseline@tuned.json")
        checked = cranfield.evalkit("check", "--variant", "tuned", "--gate", "significant", "--json")
        suite = json.loads(checked.stdout)["suites"]["cranfield@tuned"]
        assert suite["means"]["ndcg"] == pytest.approx(found["best_score"], abs=5e-5)
        change = suite["changes"]["ndcg"]
        assert change["finding"] == "significant"
        assert 0 < found["interval"][0] < change["change"] < found["interval"][1]
    finally:
        cranfield.write(PIPELINE, program)
        cranfield.write("evalkit.toml", settings)
