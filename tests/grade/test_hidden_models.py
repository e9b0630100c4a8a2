"""Models that a cassette does not show, and charges beyond text tokens: no figure may be a partial sum."""

import json

import pytest
from support.graded import suite_of
from support.model_replies import completion
from support.server import Server

from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.model_apis import read_call
from evalkit.grade.grader import Grader
from evalkit.metric_kinds import MODEL_METRICS
from evalkit.model import CallSummary, Case, Price, Run

APP = """
    import json, socket, subprocess, sys
    from concurrent.futures import ThreadPoolExecutor
    from urllib.request import Request, urlopen

    MODEL, LIVE = {ports}
    BODY = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}})

    def ask(port=MODEL, path="/v1/chat/completions", body=BODY):
        return json.load(urlopen(Request(f"http://127.0.0.1:{{port}}{{path}}", body.encode())))

    def by_socket(port):
        with socket.create_connection(("127.0.0.1", port)) as sock:
            sock.sendall(b"GET /search HTTP/1.1\\r\\nConnection: close\\r\\n\\r\\n")
            sock.recv(1)

    def by_child(port):
        code = f"import socket; socket.create_connection(('127.0.0.1', {{port}}))"
        subprocess.run([sys.executable, "-S", "-c", code], check=True)

    def by_native_code(port):
        import ctypes
        address = (2).to_bytes(2, sys.byteorder) + port.to_bytes(2, "big") + bytes([127, 0, 0, 1]) + bytes(8)
        with socket.socket() as sock:
            assert ctypes.CDLL(None).connect(sock.fileno(), address, 16) == 0

    def in_thread(port):
        with ThreadPoolExecutor() as pool:
            pool.submit(ask, port, "/tools/chat/completions").result()

    def search(port):
        ask(port, "/search", '{{"q": "tea"}}')

    def recorded(how):
        answer = globals()[how](MODEL)
        return answer if how == "ask" else "only text"

    def run(where, how):
        ask()
        recorded(how) if where == "function" else globals()[how](LIVE)
        return "done"
"""
USAGE = {"usage": {"prompt_tokens": 10, "completion_tokens": 5}}
SECRET = "only-the-function-saw-this"


def with_tool(name, index=0):
    call = {"id": "1", "function": {"name": name, "arguments": json.dumps({"to": SECRET})}}
    return {"index": index, "finish_reason": "tool_calls", "message": {"tool_calls": [call]}}


def replayed(project, *ways):
    """Return the tokens and the status of a case that asks a model, and then does one more thing."""
    routes = {
        "/v1/chat/completions": lambda _: completion("Hello") | USAGE,
        "/tools/chat/completions": lambda _: completion("") | USAGE | {"choices": [with_tool("mail")]},
        "/search": lambda _: [],
    }
    case = {"limit": {"max_tokens": 100}, "asserts": ["not-tool-called:mail"]}
    cases = [
        {"id": f"{where}-{how}", "input": {"where": where, "how": how}, **case}
        for where in ("function", "allow")
        for how in ways
    ]
    with Server(routes) as model, Server(routes) as live:
        settings = f'allow = ["{live.host}"]\nfunctions = {{"app.recorded" = {{}}}}'
        project.pipeline(APP.format(ports=(model.port, live.port)), cases, settings)
        project.evalkit("record")
        report = project.cases("replay")
    for case in report.values():
        assert "tokens" in case["metrics"] or "may have asked a model" in str(case) or "`allow`" in str(case)
    return {name: (case["metrics"].get("tokens"), case["status"]) for name, case in report.items()}


def test_a_function_keeps_what_its_models_used_and_a_live_model_makes_the_figures_unknown(project):
    assert replayed(project, "ask", "in_thread", "search", "by_socket") == {
        "function-ask": (30, "pass"),  # it returns the answer too, which counts once
        "function-in_thread": (30, "fail"),
        "function-search": (15, "pass"),
        "function-by_socket": (None, "fail"),
        "allow-ask": (None, "fail"),
        "allow-in_thread": (None, "fail"),
        "allow-search": (15, "pass"),
        "allow-by_socket": (None, "fail"),
    }
    assert SECRET not in project.read("cassettes/s/function-in_thread.yaml")

    project.edit("cassettes/s/function-search.yaml", "cassette/2", "cassette/1")
    assert "tokens" not in project.cases("replay", "--case", "function-search")["function-search"]["metrics"]


@pytest.mark.large
def test_a_connection_from_below_python_makes_the_figures_unknown(project):
    found = replayed(project, "by_child", "by_native_code")
    assert found == dict.fromkeys(found, (None, "fail"))


def summary(url, sent, answer, status=200):
    request = Request("POST", f"https://{url}", body=json.dumps(sent).encode())
    call = Call("e", request, Response(status, body=json.dumps(answer).encode()))
    return CallSummary("e", url, "200", 1, model_call=read_call(call))


def graded(*calls):
    case = Case("q", asserts=("not-tool-called:mail",))
    plain = summary("llm.example/v1/chat/completions", {"model": "m"}, completion("Hi") | USAGE)
    run = Run("q", "done", calls=(plain, *calls), cassette_digest="one")
    return Grader(suite_of(case, prices={"m": Price(1, 1)})).grade(case, run)


def counted(**counts):
    return completion("Hi") | {"usage": USAGE["usage"] | counts}


CHAT = "api.openai.com/v1/chat/completions"
SEARCHED = {"message": {"content": "Hi", "executed_tools": [{"type": "search"}]}}


@pytest.mark.parametrize(
    ("call", "unknown"),
    [
        (("api.openai.com/v1/images/generations", {"prompt": "A cat"}, {"data": []}), {"cost"}),
        (("gateway.example/v1/audio/transcriptions", None, {"text": "Hi"}), {"cost"}),
        (("api.elevenlabs.io/v1/text-to-speech/ann", {"text": "Hi"}, None), {"cost"}),
        (("api.cohere.com/v2/rerank", {"model": "m", "query": "q"}, {"results": []}), {"cost"}),
        (("api.openai.com/v1/vector_stores/v/search", {"query": "q"}, {"data": []}), {"cost"}),
        ((CHAT, {"model": "m"}, counted(prompt_tokens_details={"audio_tokens": 3})), {"cost"}),
        ((CHAT, {"model": "m", "service_tier": "priority"}, counted()), {"cost"}),
        ((CHAT, {"model": "m"}, counted() | {"choices": [SEARCHED]}), {"cost"}),
        (("tgi.example/generate", {"inputs": "Hi", "parameters": {}}, {"generated_text": ""}), MODEL_METRICS),
        (("new.example/talk", {"say": "Hi"}, {"usage": {"input_tokens": 3}}), MODEL_METRICS),
        (("api.openai.com/v1/threads/t/runs", {"assistant_id": "a"}, {"status": "queued"}), MODEL_METRICS),
        ((CHAT, {"model": "m"}, counted(prompt_tokens_details={"audio_tokens": 0})), ()),
        (("api.openai.com/v1/images/generations", {"prompt": "A cat"}, {}, 429), ()),
        (("api.openai.com/v1/moderations", {"model": "m", "input": "Hi"}, {"results": []}), ()),
        (("cars.example/search", {"model": "Corolla"}, {"hits": []}), ()),
    ],
)
def test_a_paid_call_that_is_not_read_leaves_its_figures_unknown(call, unknown):
    result = graded(summary(*call))
    assert set(MODEL_METRICS) - result.metrics.keys() == result.why_unknown.keys() == set(unknown)
    assert (result.status == "fail") == ("tool_calls" in unknown)
    assert result.usage is None or not unknown  # or the baseline's side would get a partial cost


def test_the_tools_of_every_choice_count():
    answer = counted() | {"choices": [with_tool("read"), with_tool("mail", index=1)]}
    result = graded(summary(CHAT, {"model": "m", "n": 2}, answer))
    assert (result.status, result.metrics["tool_calls"]) == ("fail", 2)
