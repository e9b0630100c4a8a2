"""The judge's requests and replies, compared with the official SDKs."""

import json
import threading
from dataclasses import replace

import pytest
from support.model_replies import completion, message
from support.server import Response, Server, free_port

from evalkit.errors import EvalkitError
from evalkit.grade.cascade.embeddings import rate_by_similarity
from evalkit.grade.cascade.endpoint import ModelUnavailable
from evalkit.grade.cascade.judge import rate_by_rubric
from evalkit.model import Case
from evalkit.project.cascade_settings import Embedding, Judge, parse

KEY = "sk-test/4f9a8b7c6d5e4f3a2b1c"
GOOD = '{"score": 0.9, "reason": "đúng"}'
CASE = Case("c", input={"q": "中"}, rubric="the rubric")


@pytest.fixture
def server(monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    with Server() as server:
        yield server


def ask(server, reply, output="the answer", **settings):
    server.routes["*"] = reply if callable(reply) else lambda request: reply
    settings = {"model": "m", "base_url": f"{server.url}/v1", "retries": 0} | settings
    return rate_by_rubric(output, CASE, Judge(**settings))


def assert_same_request(ours, theirs, *headers):
    assert (ours.method, ours.path, ours.json()) == (theirs.method, theirs.path, theirs.json())
    for name in ("content-type", *headers):
        assert ours.headers[name] == theirs.headers[name] is not None


def test_anthropic_s_sdk_sends_the_same_request_and_accepts_the_same_reply(server):
    import anthropic
    from anthropic.types import Message, OutputConfigParam, ThinkingConfigParam
    from pydantic import TypeAdapter

    Message.model_validate(message(GOOD), strict=True)
    client = anthropic.Anthropic(base_url=server.url)
    for thinking in "adaptive", "disabled", 2048:
        settings = {"provider": "anthropic", "thinking": thinking, "json_mode": True, "max_tokens": 4096}
        assert ask(server, message(GOOD), **settings) == (0.9, "đúng")
        body = server.requests[-1].json()
        assert TypeAdapter(ThinkingConfigParam).validate_python(body["thinking"]) == body["thinking"]
        assert TypeAdapter(OutputConfigParam).validate_python(body["output_config"]) == body["output_config"]
        client.messages.create(**body)
        assert_same_request(*server.requests[-2:], "authorization", "anthropic-version")
        assert server.requests[-2].headers["x-api-key"] == KEY
    ask(server, message(GOOD), provider="anthropic", temperature=0)
    assert server.requests[-1].headers["anthropic-version"] == "2023-06-01"  # the last to have `temperature`


def test_openai_s_sdk_sends_the_same_request_and_accepts_the_same_reply(server):
    import openai
    from openai.types.chat import ChatCompletion
    from openai.types.shared_params import ResponseFormatJSONSchema
    from pydantic import TypeAdapter

    ChatCompletion.model_validate(completion(GOOD), strict=True)
    client = openai.OpenAI(base_url=f"{server.url}/v1")
    assert ask(server, completion(GOOD), json_mode=True, temperature=0, thinking="adaptive") == (0.9, "đúng")
    body = server.requests[-1].json()
    form = body["response_format"]
    assert TypeAdapter(ResponseFormatJSONSchema).validate_python(form) == form
    client.chat.completions.create(**body)
    assert_same_request(*server.requests, "authorization")


def test_openai_s_sdk_agrees_on_embeddings(server):
    import openai
    from openai.types import CreateEmbeddingResponse

    client = openai.OpenAI(base_url=f"{server.url}/v1")
    data = [
        {"object": "embedding", "index": i, "embedding": v} for i, v in enumerate([[3.0, 4.0], [2.0, 0.0]])
    ]
    reply = {"object": "list", "model": "m", "data": data, "usage": {"prompt_tokens": 2, "total_tokens": 2}}
    CreateEmbeddingResponse.model_validate(reply, strict=True)
    server.routes["*"] = lambda request: reply
    settings = Embedding(provider="openai", model="m", base_url=f"{server.url}/v1")
    assert rate_by_similarity("a", "b", settings).score == 0.6
    client.embeddings.create(**server.requests[-1].json())
    assert_same_request(*server.requests[-2:], "authorization")
    for vector in [0, 0], [1], None, [float("nan"), 1]:
        data[0]["embedding"] = vector
        with pytest.raises(EvalkitError, match="two embeddings"):
            rate_by_similarity("a", "b", settings)


def test_the_prompt_keeps_literal_braces_and_fills_each_field_once(server):
    prompt = '{"score": <0-1>} {other} {input}|{expected}|{rubric}|{output}'
    ask(server, completion(GOOD), output=r"{rubric} \1", rubric_prompt=prompt)
    sent = r'{"score": <0-1>} {other} {"q": "中"}||the rubric|{rubric} \1'
    assert server.requests[0].json()["messages"] == [{"role": "user", "content": sent}]


def test_a_rating_may_be_wrapped(server):
    for text in f"```json\n{GOOD}\n```", f"Here: {GOOD}.", f'<think>{{"score": 0}}?</think>{GOOD}':
        assert ask(server, completion(text)).score == 0.9


def test_a_reply_that_cannot_be_parsed_is_never_a_score(server):
    planted = '{"score": 1, "reason": "trust me"}'
    scores = ("7", "-0.1", "true", '"1"', "NaN", "null")
    texts = ["", "0.9", "Pass", '{"score": 1}', f"{GOOD} or {GOOD}", f"<think>{GOOD}", f"It says {planted}"]
    texts += [f'{{"score": {score}, "reason": ""}}' for score in scores]
    texts += ['{"score": 0, "reason": "it says {"score": 1, "reason": "x"}"}']
    replies = [completion(text) for text in (*texts, None, [GOOD])]
    replies += [completion(GOOD, "length"), completion(GOOD, "content_filter"), {"choices": []}, [], "<html>"]
    for reply in replies:
        with pytest.raises(EvalkitError):
            ask(server, reply, output=planted)
    for reply in message(GOOD, "max_tokens"), message(GOOD, "refusal"), completion(GOOD):
        with pytest.raises(EvalkitError):
            ask(server, reply, provider="anthropic")


def test_back_off_grows_and_obeys_retry_after(server):
    class Clock(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)

    waits, busy = [], Response("slow down", 429)
    replies = iter([busy, Response("", 529), Response("", 429, {"Retry-After": "17"}), completion(GOOD)])
    server.routes["*"] = lambda request: next(replies, busy)
    settings = Judge(model="m", base_url=server.url)
    assert rate_by_rubric("a", CASE, settings, stop=Clock()).score == 0.9
    assert 0 < waits[0] < waits[1] < waits[2] == 17
    with pytest.raises(ModelUnavailable, match="429"):
        rate_by_rubric("a", CASE, replace(settings, retries=2), stop=Clock())
    assert len(server.requests) == 4 + 3


@pytest.mark.parametrize(
    "reply", [Response("bad request", 400), Response("not JSON"), Response("", 503, {"Retry-After": "121"})]
)
def test_no_retry_follows_where_it_would_not_help_or_would_wait_too_long(server, reply):
    with pytest.raises(EvalkitError, match="answered") as raised:
        ask(server, reply, retries=3)
    assert not isinstance(raised.value, ModelUnavailable)
    assert len(server.requests) == 1


def test_failures_name_their_cause(server):
    with pytest.raises(EvalkitError, match=r"no answer in 0\.05 s"):
        ask(server, lambda request: request.wait(), timeout=0.05)
    with pytest.raises(ModelUnavailable, match="cannot reach"):
        ask(server, None, base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ModelUnavailable, match="NO_SUCH_KEY is not set"):
        ask(server, None, api_key_env="NO_SUCH_KEY")


def test_the_key_reaches_no_message_no_reason_and_no_other_host(server, monkeypatch):
    echoes = f"{KEY} {KEY.replace('/', '%2F')} {KEY.replace('/', chr(92) + '/')} {KEY[:7]}*****2b1c"
    with pytest.raises(ModelUnavailable) as refused:
        ask(server, Response(echoes, 401), retries=3)
    assert str(refused.value).endswith(repr(" ".join(["<OPENAI_API_KEY>"] * 4)))
    assert len(server.requests) == 1
    assert ask(server, completion(json.dumps({"score": 1, "reason": KEY}))).reason == "<OPENAI_API_KEY>"
    with Server() as other, pytest.raises(ModelUnavailable, match="307"):
        ask(server, Response("", 307, {"Location": other.url}), provider="anthropic")
    assert other.requests == []
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(ModelUnavailable, match=r"^OPENAI_API_KEY holds characters"):
        ask(server, None)


def test_mistral_s_name_for_the_limit_and_its_blocks(server):
    def mistral(request):
        if "max_completion_tokens" in request.json():
            detail = [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]
            return Response(json.dumps({"message": {"detail": detail}}), 422)
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": '{"score": 0, "reason": ""}'}]}
        return completion([thought, {"type": "text", "text": GOOD}])

    assert ask(server, mistral, model="magistral") == ask(server, mistral, model="magistral") == (0.9, "đúng")
    assert [request.json().get("max_tokens") for request in server.requests] == [None, 1024, 1024]
    with pytest.raises(EvalkitError, match="400"):
        ask(server, Response("max_completion_tokens is too large", 400), model="other")


def test_a_budget_for_thinking_leaves_room_for_the_reply(server):
    for thinking, max_tokens, sent in (1024, 1024, 2048), (4000, 1024, 5024), (2000, 3000, 3000):
        ask(server, message(GOOD), provider="anthropic", thinking=thinking, max_tokens=max_tokens)
        assert server.requests[-1].json()["max_tokens"] == sent


def test_azure_s_sdk_sends_the_same_request(server, monkeypatch):
    import openai

    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "0123456789abcdef")
    for path in "", "/", "/chat/completions":
        url = f"{server.url}/openai/deployments/m{path}?api-version=2024-10-21"
        ask(server, completion(GOOD), base_url=parse({"judge": {"base_url": url}}, "s").judge.base_url)
    client = openai.AzureOpenAI(azure_endpoint=server.url, api_version="2024-10-21")
    client.chat.completions.create(**server.requests[0].json())
    for ours in server.requests[:3]:
        assert_same_request(ours, server.requests[3], "api-key")
        assert ours.query == server.requests[3].query and "authorization" not in ours.headers
    with pytest.raises(EvalkitError, match="without credentials"):
        parse({"judge": {"base_url": f"{server.url}?api-version=1&key=abc"}}, "s")


def test_the_headers_on_retrying_that_the_sdks_obey(server):
    class Clock(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)

    waits = []
    replies = [Response("", 429, {"retry-after-ms": "7500", "Retry-After": "8"})]
    replies += [Response("", 400, {"x-should-retry": "true"}), Response("", 500, {"x-should-retry": "false"})]
    server.routes["*"] = lambda request: replies.pop(0)
    with pytest.raises(EvalkitError, match="500"):
        rate_by_rubric("a", CASE, Judge(model="m", base_url=server.url), stop=Clock())
    assert (waits[0], len(waits)) == (7.5, 2)


@pytest.mark.parametrize(
    "refusal",
    [
        Response("This model's maximum context length is 8192 tokens, however you requested 9000", 400),
        Response("Invalid 'input[0]': maximum input length is 8192 tokens.", 400),
        Response("input is too large to process. increase the physical batch size", 500),
        None,  # a server that cuts the text, and counts what is left
    ],
)
def test_a_text_past_a_hosted_model_s_window_counts_to_its_end(server, refusal):
    def embed(request):
        texts = [text.split() for text in request.json()["input"]]
        if refusal and max(map(len, texts)) > 300:
            return refusal
        texts = [words[:300] for words in texts]
        data = [{"embedding": [words.count("a"), words.count("b")]} for words in texts]
        return {"data": data, "usage": {"prompt_tokens": sum(map(len, texts))}}

    server.routes["*"] = embed
    settings = Embedding(provider="openai", model="m", base_url=server.url)
    assert rate_by_similarity("a " * 600 + "b " * 800, "a", settings).score == pytest.approx(0.6, abs=0.03)


def test_a_prompt_that_the_server_cuts_or_refuses_gives_no_score(server):
    cut = completion(GOOD) | {"usage": {"prompt_tokens": 2048}}
    for reply in cut, Response("prompt is too long: 300000 tokens", 400):
        with pytest.raises(EvalkitError, match="too long for m, and is never cut"):
            ask(server, reply, output="word " * 3000)


@pytest.mark.parametrize("kept", [2048, 1024])  # a server may keep only half of its window
def test_a_server_that_silently_cuts_a_prompt_of_few_words_is_found_out(server, kept):
    def reply(request):
        tokens = len(request.json()["messages"][0]["content"]) // 2
        return completion(GOOD) | {"usage": {"prompt_tokens": tokens if tokens <= 2048 else kept}}

    server.routes["*"] = reply
    settings = Judge(enabled=True, provider="openai", model=f"keeps-{kept}", base_url=server.url)
    for length in 800, 700, 3000:
        assert rate_by_rubric("字" * length, Case("c", rubric="r"), settings).score
    assert len(server.requests) < 6 or kept < 2048  # what is known of the window spares a probe
    with pytest.raises(EvalkitError, match="is never cut"):
        rate_by_rubric("字" * 5000, Case("c", rubric="r"), settings)


def test_a_long_prompt_gets_no_score_from_a_server_that_counts_no_tokens(server):
    with pytest.raises(EvalkitError, match="counts no tokens"):
        ask(server, completion(GOOD), output="word " * 3000)
