"""A replay says what its models did and in what order, and none of that carries a secret."""

import json
import random

from support import model_streams as streams
from support.server import Response, Server

import evalkit
from evalkit.api.runs import run_cases
from evalkit.capture.determinism.races.trust import Trust
from evalkit.capture.timeline import MadeCall, in_order
from evalkit.cassette import aws_stream, store
from evalkit.cassette.calls import Call, Request
from evalkit.remote import shards

KEY = "q7Zp2Lm9Xv4Rt8Kd1Bn6Hs3Wc5Yf0Gj"
AGENT = """
    import json, os
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import suppress
    from urllib.request import Request, urlopen
    from botocore.eventstream import EventStreamBuffer

    def ask(tool, path="/v1/chat/completions", timeout=9):
        key = os.environ["LLM_API_KEY"]
        body = {"model": "m", "messages": [{"role": "user", "content": f"{tool} {key}"}]}
        request = Request("URL" + path, json.dumps(body).encode(), {"Authorization": f"Bearer {key}"})
        return urlopen(request, timeout=timeout).read()

    def run(question):
        ask("plan")
        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, ["slow", "quick"]))
        frames = EventStreamBuffer()  # it checks their sizes and checksums
        frames.add_data(ask("converse", "/model/m/converse-stream"))
        frames.add_data(ask("invoke", "/model/m/invoke-with-response-stream"))
        urlopen("URL/search").read()
        with suppress(TimeoutError):
            ask("slow", timeout=9)
        return len(list(frames))
"""


def model(request):
    """Call the tool that the question names, and repeat the key."""
    if request.path == "/search":
        return []
    tool, key = request.json()["messages"][0]["content"].split()
    request.wait(0.15 if tool == "slow" else 0)
    form = f"{tool} stream" if tool in ("converse", "invoke") else "chat stream"
    _, content_type, make_body = streams.FORMS[form]
    reply = streams.Reply(f"It is {key}.", "hm", [(tool, {"with": key}, "c")], 1, 2, 3, 4, 5)
    return Response(make_body(reply, random.Random(3)), headers={"Content-Type": content_type})


def test_a_run_has_its_model_calls_in_order_and_without_secrets(project, monkeypatch):
    with Server({"*": model}) as server:
        project.pipeline(AGENT.replace("URL", server.url))
        project.evalkit("record", env={"LLM_API_KEY": KEY})
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("LLM_API_KEY", KEY)
    evalkit.accept()
    project.evalkit("check", "--shard", "1/1", "--shard-file", "shard.json")
    assert project.cases("merge", "shard.json")["one"]["verdict"] == "same"
    (run,) = shards.read(project.root / "shard.json").runs["s"]
    names = [call.tool_calls[0].name for call in run.model_calls]
    assert names == ["plan", "slow", "quick", "converse", "invoke", "slow"]
    assert {call.usage for call in run.model_calls} == {(6, 9, 2, 3)}
    assert {(call.text, call.given) for call in run.model_calls} == {(None, None)}
    _, slow, quick, after_both, _, search, _ = run.calls_in_order
    assert slow.start_ms == quick.start_ms
    assert slow.duration_ms >= 150
    assert after_both.start_ms == slow.start_ms + max(slow.duration_ms, quick.duration_ms)
    assert search.model_call is None

    project.edit("app.py", 'ask("slow", timeout=9)', 'ask("slow", timeout=0.1)')
    suite = evalkit.replay().suites[0].suite._replace(keeps_model_texts=True)
    (run,) = run_cases(suite, suite.cases)
    *heard, given_up = run.model_calls
    assert (given_up.usage.input_tokens, given_up.tool_calls, given_up.is_complete) == (None, (), False)
    assert run.calls_in_order[-1].duration_ms == 100
    for call in heard:
        stand_in = call.tool_calls[0].arguments["with"]
        assert "LLM_API_KEY" in stand_in
        assert call.text == f"It is {stand_in}."
        assert call.given == (("user", f"{call.tool_calls[0].name} {stand_in}"),)
    assert KEY not in json.dumps(run) + project.read("shard.json")
    assert project.evalkit("show", "one").stdout.count(f"It is {stand_in}.") == len(run.model_calls)

    cassette, _ = store.read(store.cassette_path(suite, "one"))
    stored = [call.response.body for call in cassette.calls if aws_stream.is_stream(call.response.body)]
    assert [aws_stream.split(body)[1] for body in stored] == [b"", b""]


def test_on_the_real_clock_only_a_task_or_a_doubt_takes_calls_out_of_their_recorded_order():
    def order(*starts, task=None, trusted=True):
        call = Call("llm", Request("POST", "https://llm.example"))
        calls = [MadeCall(call, call, at, 40, recorded_order=n, task=task) for n, at in enumerate(starts, 1)]
        trust = Trust()
        trust.is_granted = trusted
        calls = in_order(sorted(calls, key=lambda made: made.start_ms), on_real_clock=True, trust=trust)
        return [made.recorded_order for made in calls], trust.was_needed

    assert order(0, 30, 900) == order(30, 0, 900) == order(30, 0, 900, trusted=False) == ([1, 2, 3], False)
    assert order(50, 0) == order(5000, 0) == ([1, 2], True)
    assert order(50, 0, trusted=False) == ([2, 1], True)
    assert order(50, 0, task="main") == ([2, 1], False)
