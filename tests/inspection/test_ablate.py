"""`ablate` ranks engines, and names the crashes and fallbacks that their faults cause."""

import json
from pathlib import Path

import pytest
from support.server import Server

import evalkit
from evalkit.model import Execution
from evalkit.report.commands.ablate import render, render_json
from evalkit.report.style import Style

PROGRAMS = Path(__file__).parent / "programs"


def record(project, program, cases):
    code = (PROGRAMS / program).read_text(encoding="utf-8")
    with Server({"*": lambda request: [request.path[1:]]}) as server:
        engines = "".join(
            f'{name} = "{server.url}/{name}"\n' for name in ("good", "noise", "primary", "spare")
        )
        project.pipeline(code, cases, f'env = {{URL = "{server.url}/"}}\n[suites.s.engines]\n{engines}')
        assert evalkit.record(root=project.root, execution=Execution(jobs=1)).ok


def test_engines_are_ranked_and_crashes_and_fallbacks_are_named(project):
    cases = [
        {"id": "both", "input": "q", "relevant": {"good": 1}},
        {"id": "fb", "input": "fallback", "relevant": {"primary": 1}},
    ]
    record(project, "fallbacks.py", cases)
    project.write("goldens/s/cases.yaml", json.dumps([*cases, {"id": "lacking", "input": "q"}]))
    ablations = evalkit.ablate(root=project.root, faults=["timeout", "429"])
    suite = json.loads(render_json(ablations))["suites"]["s"]
    assert "latency_ms" not in suite["means"]
    good, noise, primary = suite["engines"]
    assert [(worth["engine"], worth["rank"]) for worth in suite["engines"]] == [
        ("good", 1),
        ("noise", 2),
        ("primary", None),
    ]
    assert (suite["ranked_by"], suite["skipped"]) == ("ndcg", {"lacking": "no cassette"})
    # `both` has an ndcg of 1/log2(3), and is one case of two.
    assert good["loss"] == pytest.approx(0.6309 / 2, abs=1e-4)
    assert noise["faults"]["429"]["changes"]["ndcg"]["change"] == pytest.approx((1 - 0.6309) / 2)
    assert (noise["faults"]["429"]["changed"], noise["faults"]["429"]["crashed"]) == (["both"], {})
    assert noise["faults"]["timeout"]["crashed"] == {"both": "TimeoutError: timed out"}
    assert noise["faults"]["timeout"]["changes"]["ndcg"]["change"] == pytest.approx(-0.6309 / 2)
    unknown = primary["faults"]["429"]
    assert (unknown["crashed"], unknown["changes"], primary["loss"]) == ({}, {}, None)
    assert [(call["note"], call["engine"]) for call in unknown["unrecorded"]["fb"]] == [
        ("not_recorded", "spare")
    ]

    text = render(ablations, Style())
    assert "noise: timeout\n  crashes 1 case: both\n    TimeoutError: timed out" in text
    assert "primary: timeout, 429\n  leads to a call to spare that was never recorded" in text
    assert "?  primary  not known" in text and "1 case: lacking" in text
    with pytest.raises(evalkit.EvalkitError, match="Did you mean 'noise'"):
        evalkit.ablate(root=project.root, engines=["nose"])


def test_an_engine_that_the_import_needs_crashes_every_case(project):
    record(project, "call_at_import.py", [{"id": "one", "input": "q"}])
    suite = json.loads(project.evalkit("ablate", "--json").stdout)["suites"]["s"]
    (spare,) = suite["engines"]
    assert (suite["ranked_by"], spare["loss"]) == ("unchanged", 1)
    for fault, words in ("timeout", "timed out"), ("refused", "refused"), ("429", "429"), ("500", "500"):
        assert words in spare["faults"][fault]["crashed"]["one"]
