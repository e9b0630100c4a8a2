"""What `read_call` makes of each server's own habits, of requests, and of calls that are no model's."""

import json
import random
from types import SimpleNamespace

import pytest
from support import model_streams as streams

from evalkit.cassette import decode, function_values, hidden_errors
from evalkit.cassette.calls import Call, Failure, Request, Response
from evalkit.cassette.model_apis import read_call
from evalkit.model import ModelCall, ToolCall, Usage

CHAT = "https://api.openai.com/v1/chat/completions"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model"
VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers"
REPLY = streams.Reply("tea", "hm", [("find", {"q": [1, "a"]}, "c")], 1, 2, 3, 4, 5)


def call(answer, url=CHAT, asked=None, status=200, headers=()):
    """A list is sent as a stream of events."""
    if isinstance(answer, list):
        answer = streams.server_events(answer, random.Random(0))
    body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
    request = Request("POST", url, body=json.dumps({"model": "m"} if asked is None else asked).encode())
    return Call("llm", request, Response(status, headers=headers, body=body))


def read(*args, **options):
    return read_call(call(*args, **options))


def delta(finish_reason=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish_reason}]}


def tools(model_call):
    return [(each.name, each.arguments, each.is_built_in) for each in model_call.tool_calls]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (CHAT, ("openai-chat", "openai", "m")),
        (
            "https://a.openai.azure.com/openai/deployments/d/completions?api-version=1",
            ("openai-chat", "azure", "d"),
        ),
        ("https://api.x.ai/v1/responses", ("openai-responses", "x-ai", "m")),
        ("https://notopenai.com/v1/messages?beta=true", ("anthropic", None, "m")),
        (f"{VERTEX}/anthropic/models/claude@1:streamRawPredict", ("anthropic", "vertex", "claude@1")),
        (f"{VERTEX}/google/models/text-embedding-5:predict", ("embeddings", "vertex", "text-embedding-5")),
        (f"{BEDROCK}/arn%3Aaws%3Aprofile%2Fnova/converse", ("bedrock", "aws", "arn:aws:profile/nova")),
        ("http://127.0.0.1:11434/api/generate", ("ollama", "ollama", "m")),
        ("https://api.cohere.com/v2/chat", ("other", "cohere", "m")),
    ],
)
def test_a_refused_request_is_known_by_its_address_and_used_nothing(url, expected):
    refused = read({"error": "slow down"}, url, {"model": "m"} if expected[2] == "m" else {}, status=429)
    assert refused[:3] == expected
    assert refused.usage == Usage(0, 0, 0, 0)


@pytest.mark.parametrize(
    ("failure", "tokens"),
    [
        (Failure("refused", "connect"), 0),
        (Failure("timeout"), None),
        (Failure("not recorded", "connect"), None),
    ],
)
def test_a_call_with_no_answer_used_nothing_only_if_it_was_never_sent(failure, tokens):
    assert read_call(call({})._replace(response=None, failure=failure)).usage.input_tokens == tokens


@pytest.mark.parametrize(
    ("url", "asked", "answer"),
    [
        ("https://shop.example/completions", {"prefix": "te"}, {"choices": [{"text": "tea"}]}),
        ("https://chat.example/messages", {"text": "hi"}, {"type": "message", "content": "hi"}),
        ("https://jobs.example/search", {"model": "bm25"}, {"candidates": [{"content": "Ann"}]}),
        ("https://db.example/embeddings", {"ids": [1]}, {"embeddings": [[0.5]]}),
        (
            "https://api.anthropic.com/v1/messages/count_tokens",
            {"model": "m", "messages": []},
            {"input_tokens": 3},
        ),
        ("https://api.openai.com/v1/moderations", {"model": "m", "input": "hi"}, {"results": []}),
    ],
)
def test_other_services_are_no_models(url, asked, answer):
    assert read(answer, url, asked) is None


def test_a_search_is_not_parsed(monkeypatch):
    search = call({"hits": [{"model": "m"}]}, "https://search.example/query", {"q": "tea"})
    fetch = call({})._replace(request=Request("GET", CHAT))
    monkeypatch.setattr(json, "loads", lambda *args, **options: pytest.fail("it was parsed"))
    assert (read_call(search), read_call(fetch)) == (None, None)


def test_a_gateway_is_known_by_its_answer_and_an_unknown_answer_has_unknown_usage():
    url, asked = "https://gateway.example/ask", {"model": "m", "messages": []}
    assert read(streams.anthropic_whole(REPLY), url, asked).usage == Usage(6, 9, 2, 3)
    unknown = read({"said": "tea"}, url, asked)
    assert (unknown.api, unknown.usage, unknown.is_complete) == ("other", Usage(), False)


@pytest.mark.parametrize(
    ("last_event", "expected"),
    [
        ({"usage": None}, Usage()),
        ({"usage": {"prompt_tokens": 0, "completion_tokens": 0}}, Usage()),
        ({"usage": {"prompt_tokens": "5", "completion_tokens": True}}, Usage()),
        ({"x_groq": {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}}, Usage(5, 2)),
        ({"usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 17}}, Usage(5, 12)),
        (
            {"usage": {"prompt_tokens": 5, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}},
            Usage(5, 2, 4),
        ),
    ],
)
def test_the_counts_of_compatible_servers(last_event, expected):
    assert read([delta(content="tea"), delta("stop") | last_event]).usage == expected


@pytest.mark.parametrize("marks", [({}, {}), ({"index": 0}, {"index": 0}), ({"id": "a"}, {"id": "b"})])
def test_tool_calls_without_an_index_of_their_own_stay_apart(marks):
    calls = [
        mark | {"function": {"name": "find", "arguments": f'{{"q": {n}}}'}} for n, mark in enumerate(marks)
    ]
    assert tools(read([delta(tool_calls=[each]) for each in calls])) == [
        ("find", {"q": 0}, False),
        ("find", {"q": 1}, False),
    ]


def test_older_and_rarer_forms_of_chat():
    legacy = [
        delta(function_call={"name": "find", "arguments": "{"}),
        delta(function_call={"arguments": "}"}),
    ]
    assert tools(read(legacy)) == [("find", {}, False)]
    assert read({"object": "text_completion", "choices": [{"text": "tea"}]}).text == "tea"
    blocks = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
        {"type": "text", "text": "tea"},
    ]
    assert read([delta(content=blocks)])[-3:-1] == ("tea", "hm")
    broken = {"tool_calls": [{"id": "c", "function": {"name": "find", "arguments": '{"q'}}]}
    assert read({"choices": [{"message": broken}]}).tool_calls == (ToolCall("find", '{"q', "c"),)


def test_every_kind_of_responses_tool_is_found_however_its_arguments_come():
    items = [
        {"type": "web_search_call", "id": "w", "action": {"query": "tea"}},
        {"type": "mcp_list_tools", "tools": []},
        {"type": "mcp_call", "name": "roll", "arguments": '{"n": 2}'},
        {"type": "custom_tool_call", "name": "sql", "input": "SELECT 1"},
        {"type": "function_call", "name": "find", "arguments": '{"q": 1}'},
    ]
    expected = [
        ("web_search", {"query": "tea"}, True),
        ("roll", {"n": 2}, True),
        ("sql", "SELECT 1", False),
        ("find", {"q": 1}, False),
    ]
    assert tools(read({"object": "response", "output": items})) == expected
    events = [
        {"type": "response.output_item.done", "output_index": n, "item": each} for n, each in enumerate(items)
    ]
    events[-1] |= {"type": "response.output_item.added", "item": items[-1] | {"arguments": ""}}
    events.append(
        {"type": "response.function_call_arguments.done", "output_index": 4, "arguments": '{"q": 1}'}
    )
    assert tools(read(events)) == expected
    shown = decode.read(call(events).response).value["tool_calls"]
    assert shown == [{"name": name, "arguments": arguments} for name, arguments, _ in expected]


def test_a_response_that_runs_in_the_background_is_not_complete():
    assert not read({"object": "response", "status": "queued", "output": []}).is_complete


def test_anthropics_own_tools_and_its_compaction_count():
    steps = [{"input_tokens": 90, "output_tokens": 9}, {"input_tokens": 10, "output_tokens": 1}]
    content = [{"type": "server_tool_use", "name": "web_search", "input": {"query": "tea"}}]
    answer = read({"type": "message", "content": content, "usage": steps[1] | {"iterations": steps}})
    assert (answer.usage, tools(answer)) == (Usage(100, 10), [("web_search", {"query": "tea"}, True)])


def test_vertex_streams_arguments_by_path():
    def more(path, **value):
        return {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}

    calls = [
        {"name": "book", "willContinue": True},
        more("$.city", stringValue="Os", willContinue=True),
        more("$.city", stringValue="lo"),
        more("$.rooms[0]['bed count']", numberValue=0),
        more("$.rooms[1].view", boolValue=False),
        more("$.note", nullValue="NULL_VALUE"),
        {},
        {"name": "pay"},
    ]
    events = [{"candidates": [{"content": {"parts": [{"functionCall": each}]}}]} for each in calls]
    booking = {"city": "Oslo", "rooms": [{"bed count": 0}, {"view": False}], "note": None}
    assert tools(read(events)) == [("book", booking, False), ("pay", {}, False)]


def test_gemini_over_grpc():
    arguments = {"fields": {"q": {"list_value": {"values": [{"number_value": 1.0}, {"string_value": "a"}]}}}}
    part = {"function_call": {"name": "find", "args": arguments}}
    answer = {
        "candidates": [{"content": {"parts": [part]}, "finish_reason": "STOP"}],
        "usage_metadata": {"prompt_token_count": 5, "candidates_token_count": 2},
    }
    made = call(answer, "grpc://generativelanguage.googleapis.com:443/g.GenerativeService/GenerateContent")
    found = read_call(made._replace(request=made.request._replace(method="UNARY", kind="grpc")))
    assert (found.provider, found.usage) == ("google", Usage(5, 2))
    assert tools(found) == [("find", {"q": [1, "a"]}, False)]


@pytest.mark.parametrize(
    "answer",
    [
        {"results": [{"outputText": "tea", "completionReason": "FINISH"}]},
        {"generation": "tea", "stop_reason": "stop"},
        {"outputs": [{"text": "tea", "stop_reason": "stop"}]},
        {"completion": "tea", "stop_reason": "stop_sequence"},
    ],
)
def test_bedrock_counts_for_every_model_that_it_invokes(answer):
    headers = (("X-Amzn-Bedrock-Input-Token-Count", "5"), ("X-Amzn-Bedrock-Output-Token-Count", "2"))
    metrics = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 5, "outputTokenCount": 2}}
    whole = read(answer, f"{BEDROCK}/m/invoke", {}, headers=headers)
    streamed = read(streams.aws_chunks([answer | metrics]), f"{BEDROCK}/m/invoke-with-response-stream", {})
    assert (whole.text, whole.usage) == ("tea", Usage(5, 2))
    assert streamed == whole


def test_an_error_in_an_aws_stream_is_shown_and_is_an_outage():
    body = streams.aws_frame("contentBlockDelta", {"delta": {"text": "te"}})
    failed = call(body + streams.aws_frame("throttlingException", {"message": "slow"}, "exception"))
    assert decode.read(failed.response).value == {"text": "te", "error": {"message": "slow"}}
    assert hidden_errors.reported_error(failed) == "an error in the stream"
    assert hidden_errors.reported_error(call(streams.converse_frames(REPLY, random.Random(0)))) is None


@pytest.mark.parametrize(
    ("answer", "tokens"),
    [
        ({"predictions": [{"embeddings": {"statistics": {"token_count": 2.0}}}] * 2}, 4),
        ({"embedding": [0.5], "inputTextTokenCount": 3}, 3),
        ({"embeddings": [[0.5]], "prompt_eval_count": 3}, 3),
        ({"embedding": {"values": [0.5]}, "usageMetadata": {"promptTokenCount": 3}}, 3),
        ({"embedding": {"values": [0.5]}}, None),
    ],
)
def test_embeddings(answer, tokens):
    found = read(answer, "https://llm.example/embed")
    assert (found.api, found.usage) == ("embeddings", Usage(tokens, 0))


def test_a_recorded_function_that_returns_an_sdks_object():
    from openai.types.chat import ChatCompletion

    def returned(value):
        return read_call(
            Call("ask", Request.for_function("app.ask"), Response(body=function_values.dump(value)))
        )

    found = returned(ChatCompletion(**streams.chat_whole(REPLY)))
    assert (found.model, found.usage, found.text) == ("m-1", Usage(6, 9, 2, 3), "tea")
    assert tools(found) == [("find", {"q": [1, "a"]}, False)]
    assert returned(SimpleNamespace(usage="daily", choices=["a"])) is None


IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
CONVERSATIONS = {
    "chat": {
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Rain?"}, {"image_url": {"url": "data:,A"}}],
            },
            {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": '{"n": 1}'}}]},
            {"role": "tool", "content": '{"wet": true}'},
        ]
    },
    "responses": {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
            {"type": "reasoning", "content": [{"text": "hm"}]},
            {"type": "function_call", "name": "look", "arguments": '{"n": 1}'},
            {"type": "function_call_output", "output": '{"wet": true}'},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {
                "role": "user",
                "content": [IMAGE, {"type": "document", "source": {"type": "text", "data": "Rain?"}}],
            },
            {"role": "assistant", "content": [{"type": "tool_use", "name": "look", "input": {"n": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "content": '{"wet": true}'}]},
        ],
    },
    "gemini": {
        "systemInstruction": {"role": "user", "parts": [{"text": "Be brief."}]},
        "contents": [
            {"parts": [{"text": "Rain?"}, {"inlineData": {"data": "AAAA"}}]},
            {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"n": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"wet": True}}}]},
        ],
    },
    "converse": {
        "system": [{"text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [{"text": "Rain?"}, {"image": {"source": {"bytes": "AAAA"}}}]},
            {"role": "assistant", "content": [{"toolUse": {"name": "look", "input": {"n": 1}}}]},
            {"role": "user", "content": [{"toolResult": {"content": [{"json": {"wet": True}}]}}]},
        ],
    },
}


@pytest.mark.parametrize("api", CONVERSATIONS)
def test_what_the_model_was_given_is_the_same_in_every_api(api):
    made = call({}, asked=CONVERSATIONS[api] | {"tools": [{"name": "look"}]})
    assert tuple(message for message in read_call(made).given if message.role != "unread") == (
        ("tools", '[{"name": "look"}]'),
        ("system", "Be brief."),
        ("user", "Rain?"),
        ("assistant", 'look({"n": 1})'),
        ("tool", '{"wet": true}'),
    )
    assert read_call(made, with_texts=False)[-3:] == (None, None, None)


def spoiled(value, rng):
    if rng.random() < 0.04:
        return rng.choice([None, True, -1, 1.5, float("nan"), "", "x", [], [None], {}, {"x": []}])
    if isinstance(value, dict):
        return {name: spoiled(child, rng) for name, child in value.items()}
    return [spoiled(child, rng) for child in value] if isinstance(value, list) else value


def test_odd_input_never_raises_and_gives_values_of_the_right_types():
    wholes = [
        getattr(streams, name)(REPLY) for name in dir(streams) if name.endswith("_whole") and name[0] != "_"
    ]
    makers = [streams.chat_events, streams.responses_events, streams.anthropic_events, streams.gemini_events]
    rng = random.Random(0)
    answers = wholes + [make(REPLY, rng) for make in makers]
    bodies = [b"", b"\0" * 20, b"[" * 100_000, b"data: \xff", b"9" * 5000, streams.aws_frame("chunk", 1)]
    bodies += [json.dumps(spoiled(rng.choice(answers), rng)).encode() for _ in range(1500)]
    for body in bodies:
        url = rng.choice([CHAT, f"{BEDROCK}/m/invoke"])
        made = call(body, url, spoiled(rng.choice(list(CONVERSATIONS.values())), rng))
        found = read_call(made)
        decode.read(made.response)
        assert all(count is None or (type(count) is int and count >= 0) for count in found.usage)
        texts = [found.text, *(each.name for each in found.tool_calls), *(each.text for each in found.given)]
        assert all(isinstance(text, str) for text in texts)
        assert repr(ModelCall.from_json(json.loads(json.dumps(found)))) == repr(found)
