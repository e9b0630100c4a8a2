"""An answer of 200 that is really an outage does not replace a good one."""

import json

import pytest
from support import server

from evalkit.cassette import outages
from evalkit.cassette.calls import Call, Cassette, Failure, Request, Response

HITS = {"results": [{"id": 1}], "error": None}
STREAM = 'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'
PAGE = "<!DOCTYPE html><title>Sign in</title>"


def call(body, query="q", status=200, **more):
    text = body if isinstance(body, str) else json.dumps(body)
    return Call("e", Request("GET", f"http://e/search?{query}"), Response(status, body=text.encode()), **more)


def lost(old_calls, new_calls):
    old = Cassette(tuple(old_calls))
    return outages.lost_engines(old, outages.with_outages_marked(old, Cassette(tuple(new_calls))))


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (HITS, {"error": "quota exceeded"}),
        (HITS, {"error": {"code": -32000, "message": "busy"}}),
        (HITS, {"Error Message": "try later"}),
        (HITS, {"errcode": 45009}),
        (HITS, {"timed_out": True, "hits": {"hits": []}}),
        (HITS, {"timed_out": False, "_shards": {"total": 5, "successful": 0, "failed": 5}}),
        (HITS, {"responses": [HITS, {"error": {"type": "rejected"}, "status": 429}]}),
        (HITS, {"errors": [{"message": "busy"}]}),
        (HITS, {"errors": [{"message": "busy"}], "data": {"search": None}}),
        (HITS, {"success": False}),
        (HITS, {"status": "error"}),
        (HITS, {"status": "OVER_QUERY_LIMIT", "results": []}),
        (HITS, {"code": 503}),
        (HITS, [{"id": 1, "error": {"code": 5}}]),
        (HITS, "<error><code>7</code></error>"),
        (HITS, PAGE),
        (HITS, ""),
        (HITS, "upstream connect error"),
        (HITS, '{"results": ['),
        (PAGE, ""),
        (PAGE, "<html><title>Just a moment...</title>"),
        (STREAM, STREAM + 'data: {"error": {"message": "overloaded"}}\n\n'),
        (STREAM, STREAM + "event: error\ndata: overloaded\n\n"),
        (STREAM, STREAM + 'data: {"type": "response.failed"}\n\n'),
        (STREAM, '{"response": "a"}\n{"error": "out of memory"}\n'),
    ],
)
def test_an_outage_is_not_stored_or_reused(before, now):
    assert lost([call(before)], [call(now)]).keys() == {"e"}
    assert lost([call(before)], [call(now, "edited")]).keys() == {"e"}
    assert lost([call(before), call(before, "b")], [call(now), call(before, "b")]).keys() == {"e"}

    forced = outages.with_outages_marked(Cassette((call(before),)), Cassette((call(now),)))
    again = outages.with_outages_marked(forced, Cassette((call(now),)))
    assert outages.lost_engines(forced, again) == {}
    assert outages.reusable_calls(forced.calls + again.calls) == []
    assert lost([call(before)], [call(now), call(before)]) == {}  # a retry got through


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (HITS, {"results": [], "error": None}),
        (HITS, []),
        (HITS, {"error": "", "errors": [], "errcode": 0, "status": "ok", "timed_out": False}),
        (HITS, {"error": {"code": 0, "message": "fine"}}),
        (HITS, {"error": "The engine hasn't returned any results for this query."}),
        (HITS, {"status": "ZERO_RESULTS", "results": []}),
        (HITS, {"_shards": {"total": 5, "successful": 5, "failed": 0}, "hits": {"hits": []}}),
        (HITS, {"errors": [{"message": "one field failed"}], "data": {"search": [1]}}),
        (HITS, {"results": [{"error": "a log line", "status": "failed"}]}),
        (HITS, {"estimate": 3, "error": 0.02}),
        (PAGE, "<html><title>Maintenance of bicycles</title>"),
        ("an answer", "another answer"),
        ("", ""),
        (STREAM, STREAM + 'data: {"choices": [{"delta": {"content": "event: error"}}]}\n\n'),
    ],
)
def test_an_honest_answer_is_no_outage(before, now):
    assert lost([call(before)], [call(now)]) == {}
    assert outages.reusable_calls([call(now)])


def test_an_error_that_the_old_cassette_had_too_is_no_outage():
    unknown = call({"error": "unknown id"}, "b")
    assert lost([call(HITS), unknown], [call(HITS), unknown]) == {}
    assert lost([call(HITS), unknown], [unknown]) == {}


def test_a_stream_that_breaks_is_an_outage_and_one_that_the_program_leaves_is_not():
    assert lost([call(STREAM)], [call(STREAM, failure=Failure("reset"))])
    assert not lost([call(STREAM)], [call("", failure=Failure("abandoned"))])


def test_one_request_among_good_ones_is_not_lost_to_an_error_status():
    assert lost([call(HITS), call(HITS, "b")], [call(HITS), call("", "b", status=503)])
    assert not lost([call(HITS), call(HITS, "b")], [call(HITS), call("", "b", status=404)])


def test_a_download_that_a_warm_cache_spares_is_not_lost():
    assert lost([call("words", model_cache="tiktoken")], []) == {}
    assert lost([call("words")], [])


def test_record_keeps_the_good_cassette_and_missing_asks_again_after_force(project):
    answers = [HITS, PAGE, PAGE, HITS]
    code = "import urllib.request\ndef run(url): return urllib.request.urlopen(url).read().decode()"
    with server.Server({"/": lambda _: answers.pop(0)}) as engine:
        project.pipeline(code, [{"id": "one", "input": engine.url}])
        project.evalkit("record")
        good = project.read("cassettes/s/one.yaml")
        assert "now it only fails (200, with an HTML page)" in project.evalkit("record", status=1).stdout
        assert project.read("cassettes/s/one.yaml") == good
        project.evalkit("record", "--force")
        assert "Sign in" in project.read("cassettes/s/one.yaml")
        project.evalkit("record", "--missing")
    assert "Sign in" not in project.read("cassettes/s/one.yaml")
