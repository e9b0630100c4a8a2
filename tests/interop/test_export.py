"""Stock vcrpy replays the exported cassettes, and ir-measures scores the exported runs as evalkit does."""

import gzip
import json
import urllib.request

import httpx
import ir_measures
import pytest
import requests
import vcr
from hypothesis import given
from hypothesis import strategies as st
from interop.sample_files import PROGRAMS, calls_of, import_text
from support.server import Response, Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.grade.metrics import Metrics
from evalkit.interop import trec
from evalkit.model import Case, Suite

APP = (PROGRAMS / "many_kinds_of_call.py").read_text("utf-8")
TEXT = "中文 😀\r\n\ttab \x85\u2028 \n".encode()
ROUTES = {
    "/echo": lambda request: request.json(),
    "/gzip": lambda _: Response(gzip.compress(TEXT), headers={"Content-Encoding": "gzip"}),
    "/binary": lambda _: Response(bytes(range(256)), headers=[("Link", "a"), ("Link", "b")]),
    "/stream": lambda _: Response(
        iter([b"data: 1\n\n", TEXT]), headers={"Content-Type": "text/event-stream"}
    ),
    "/moved": lambda _: Response(status=302, headers={"Location": "/text"}),
    "/text": lambda _: TEXT,
    "/missing": lambda _: Response("no", 404),
    "/key": lambda _: "ok",
    "/reset": lambda request: request.reset(),
}


def test_stock_vcrpy_replays_what_was_recorded(project):
    with Server(ROUTES) as server:
        project.pipeline(APP, [{"id": "one", "input": server.url}], '[suites.s.functions]\n"app.local" = {}')
        project.evalkit("record", env={"MY_API_KEY": "sk-9f8e7d6c5b4a3210"})
    recorded = project.cases("replay")["one"]["output"]

    notes = project.evalkit("export", "--vcrpy", "out").stderr

    assert "left out 1 call to local: vcrpy holds only HTTP" in notes
    assert "vcrpy cannot hold the outcome (reset)" in notes
    assert "filter_query_parameters=['api_key']" in notes
    options = {"record_mode": "none", "filter_query_parameters": ["api_key"]}
    path = str(project.root / "out/s/one.yaml")
    for client in (requests.Session(), httpx.Client(follow_redirects=True)):
        with vcr.use_cassette(path, **options) as cassette, client:
            answers = [client.post(server.url + "/echo", json={"q": q}) for q in "zab"]
            rest = ("/gzip", "/binary", "/stream", "/moved", "/missing", "/key?api_key=another")
            answers += [client.get(server.url + each) for each in rest]
            assert [[answer.status_code, answer.content.hex()] for answer in answers] == recorded
            assert answers[4].headers["Link"] == "a, b"
            assert cassette.all_played
    with vcr.use_cassette(path, **options):
        assert urllib.request.urlopen(server.url + "/gzip").read() == TEXT

    back = calls_of(import_text(project, project.read("out/s/one.yaml"), "back.yaml"))
    assert [call.response.body for call in back if call.request.url.endswith(("gzip", "text"))] == [TEXT] * 2
    with pytest.raises(EvalkitError, match="one of evalkit's own cassettes"):
        evalkit.export(cases=["one"], root=project.root, vcrpy=project.root / "cassettes", force=True)


MEASURES = {"ndcg": "nDCG(gains={0:0,1:1,2:3,3:7})@10", "mrr": "RR(rel=2)@10", "P@5": "P@5", "AP": "AP"}


def scored(qrels, run):
    measures = {ir_measures.parse_measure(text): name for name, text in MEASURES.items()}
    found = ir_measures.iter_calc(
        measures, ir_measures.read_trec_qrels(qrels), ir_measures.read_trec_run(run)
    )
    return {(each.query_id, measures[each.measure]): each.value for each in found}


def outputs_project(project, outputs, labels):
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"\nmeasures = ["P@5", "AP"]\n')
    project.write("outputs.json", json.dumps(outputs))
    project.write("goldens/s/cases.yaml", json.dumps([{"id": id, "relevant": labels[id]} for id in labels]))


def test_ir_measures_scores_a_run_as_evalkit_does(project):
    rankings = {
        "ties": ["a", "z", "m"],
        "repeats": ["x", "x", None, "a", "a", "b"],
        "two words": ["a%20b", "a b", "茶\u3000x", 12],
        "empty": [],
    }
    labels = {
        "ties": {"a": 3, "m": 1, "z": -1},
        "repeats": {"a": 2, "b": 3, "(rank-2)": 3},
        "two words": {"a b": 3, "茶\u3000x": 1, "12": 2},
        "empty": {"a": 2},
    }
    outputs = {id: [{"id": key, "score": 1.0} for key in keys] for id, keys in rankings.items()}
    outputs_project(project, outputs, labels)

    project.evalkit("export", "--trec", "run.txt", "--qrels", "qrels.txt")

    cases = project.cases("replay")
    ours = {(id.replace(" ", "%20"), name): cases[id]["metrics"][name] for id in cases for name in MEASURES}
    assert scored(project.read("qrels.txt"), project.read("run.txt")) == pytest.approx(ours, abs=1e-4)
    assert project.read("run.txt").startswith("ties Q0 a 1 3 evalkit\nties Q0 z 2 2 evalkit\n")


KEYS = st.text("a %20-\n\0茶\x85", max_size=3)


@given(st.lists(KEYS | st.none(), min_size=1, max_size=14), st.dictionaries(KEYS, st.integers(0, 3)))
def test_any_ranking_scores_the_same(ranking, labels):
    case = Case("q", relevant={**labels, "a": 2})
    suite = Suite("s", *[None] * 4, cases=(case,), measures=("P@5", "AP"))
    ours = Metrics(suite).of(case, ranking, None)
    theirs = scored(trec.format_qrels(suite, [case]), trec.format_run(suite, [(case, ranking)]))
    assert theirs == pytest.approx({("q", name): ours[name] for name in MEASURES})


def test_nothing_is_written_in_part_or_over_a_users_file(project):
    outputs_project(project, {"a": ["x"]}, {"a": {"x": 1}, "b": {"x": 1}})
    run, qrels = project.root / "run.txt", project.write("qrels.txt", "mine 0 x 1\n")
    with pytest.raises(EvalkitError, match="'b' has no ranking"):
        evalkit.export(root=project.root, trec=run)
    with pytest.raises(EvalkitError, match="exists, and differs"):
        evalkit.export(cases=["a"], root=project.root, trec=run, qrels=qrels)
    assert (run.exists(), qrels.read_text()) == (False, "mine 0 x 1\n")
    run.write_text("old Q0 y 1 1 evalkit\n")
    evalkit.export(cases=["a"], root=project.root, trec=run)
    evalkit.export(cases=["a"], root=project.root, qrels=qrels, force=True)
    assert (run.read_text(), qrels.read_text()) == ("a Q0 x 1 1 evalkit\n", "a 0 x 1\n")
