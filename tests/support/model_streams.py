"""One made-up reply, as each API sends it: whole, or as a stream that is cut into pieces at random."""

import base64
import json
import struct
import zlib
from itertools import pairwise
from typing import NamedTuple

WORDS = ("tea", " ", "茶", "\u2028", '"', "\\", "\n\n", "data: ", "}", "🍵", "é")
EVENTS = "text/event-stream"
AWS_EVENTS = "application/vnd.amazon.eventstream"
JSON = "application/json"


class Reply(NamedTuple):
    text: str
    reasoning: str
    tools: list  # of a name, its arguments and an id
    fresh: int  # input tokens, apart from the cached ones
    read: int
    written: int
    said: int  # output tokens, apart from those of reasoning
    thought: int

    @property
    def input(self):
        return self.fresh + self.read + self.written

    @property
    def output(self):
        return self.said + self.thought


def random_reply(rng):
    def text():
        return "".join(rng.choices(WORDS, k=rng.randint(1, 8)))

    tools = []
    for number in range(rng.randint(0, 3)):
        arguments = rng.choice([{}, {"q": text()}, {"in": {"a b": [1, text(), True]}, "none": None}])
        tools.append((rng.choice(["find", "book"]), arguments, f"call_{number}"))
    return Reply(text(), text(), tools, *(rng.randint(1, 999) for _ in range(5)))


def pieces(text, rng):
    cuts = sorted(rng.sample(range(1, len(text)), min(len(text) - 1, rng.randint(0, 12))))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def server_events(events, rng):
    end = rng.choice(["\n", "\r\n"])
    blocks = []
    for event in events:
        name = f"event: {event['type']}{end}" if "type" in event else ""
        blocks.append(f"{name}data: {json.dumps(event, ensure_ascii=rng.random() < 0.5)}{end}{end}")
        if "candidates" not in event and rng.random() < 0.1:  # Google's SDK fails at a comment
            blocks.append(f": keep-alive{end}{end}")
    return "".join(blocks).encode()


def aws_frame(kind, payload, message_type="event"):
    fields = {f":{message_type}-type": kind, ":content-type": JSON, ":message-type": message_type}
    headers = b""
    for name, value in fields.items():
        headers += bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    data = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    data += struct.pack(">I", zlib.crc32(data)) + headers + body
    return data + struct.pack(">I", zlib.crc32(data))


def aws_chunks(events):
    chunks = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode()} for event in events]
    return b"".join(aws_frame("chunk", chunk) for chunk in chunks)


# OpenAI's chat


def chat_whole(reply):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments, call_id in reply.tools
    ]
    message = {"role": "assistant", "content": reply.text, "reasoning_content": reply.reasoning}
    choice = {"index": 0, "finish_reason": "stop", "message": message | {"tool_calls": calls}}
    usage = {
        "prompt_tokens": reply.input,
        "completion_tokens": reply.output,
        "total_tokens": reply.input + reply.output,
        "prompt_tokens_details": {"cached_tokens": reply.read, "cache_write_tokens": reply.written},
    }
    head = {"id": "c", "object": "chat.completion", "created": 0, "model": "m-1"}
    return head | {"choices": [choice], "usage": usage}


def chat_events(reply, rng):
    whole = chat_whole(reply)
    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": piece} for piece in pieces(reply.reasoning, rng)]
    deltas += [{"content": piece} for piece in pieces(reply.text, rng)]
    waiting = []
    for index, call in enumerate(whole["choices"][0]["message"]["tool_calls"]):
        function = call["function"]
        deltas.append({"tool_calls": [call | {"index": index, "function": function | {"arguments": ""}}]})
        waiting.append((index, pieces(function["arguments"], rng)))
    while waiting := [each for each in waiting if each[1]]:  # the calls' pieces are mixed
        index, rest = rng.choice(waiting)
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": rest.pop(0)}}]})
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    head = whole | {"object": "chat.completion.chunk"}
    return [*(head | {"choices": [choice], "usage": None} for choice in choices), head | {"choices": []}]


# OpenAI's Responses


def responses_whole(reply):
    thought = {"type": "summary_text", "text": reply.reasoning}
    said = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [
        {"type": "reasoning", "id": "r", "summary": [thought]},
        {"type": "message", "id": "m", "role": "assistant", "content": [said]},
    ]
    for name, arguments, call_id in reply.tools:
        call = {"type": "function_call", "id": f"f{call_id}", "call_id": call_id, "name": name}
        output.append(call | {"arguments": json.dumps(arguments)})
    usage = {
        "input_tokens": reply.input,
        "output_tokens": reply.output,
        "input_tokens_details": {"cached_tokens": reply.read, "cache_write_tokens": reply.written},
    }
    head = {"id": "r", "object": "response", "model": "m-1", "status": "completed"}
    return head | {"output": output, "usage": usage}


def responses_events(reply, rng):
    whole = responses_whole(reply)
    events = [("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        field = {"reasoning": "summary", "message": "content"}.get(item["type"], "arguments")
        events.append(("output_item.added", at | {"item": item | {field: type(item[field])()}}))
        if field == "summary":
            subject, text, at = "reasoning_summary_text", reply.reasoning, at | {"summary_index": 0}
        elif field == "content":
            subject, text, at = "output_text", reply.text, at | {"content_index": 0, "logprobs": []}
            events.append(("content_part.added", at | {"part": item["content"][0] | {"text": ""}}))
        else:
            subject, text = "function_call_arguments", item["arguments"]
        events += [(f"{subject}.delta", at | {"delta": piece}) for piece in pieces(text, rng)]
        events.append((f"{subject}.done", at | {"arguments" if field == "arguments" else "text": text}))
        events.append(("output_item.done", at | {"item": item}))
    events.append(("completed", {"response": whole | rng.choice([{}, {"output": None}])}))
    return [
        {"type": f"response.{name}", "sequence_number": number, **fields}
        for number, (name, fields) in enumerate(events)
    ]


# Anthropic


def anthropic_whole(reply):
    content = [
        {"type": "thinking", "thinking": reply.reasoning, "signature": "s"},
        {"type": "text", "text": reply.text},
    ]
    for name, arguments, call_id in reply.tools:
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
    usage = {
        "input_tokens": reply.fresh,
        "output_tokens": reply.output,
        "cache_read_input_tokens": reply.read,
        "cache_creation_input_tokens": reply.written,
    }
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m-1", "stop_reason": "end_turn"}
    return head | {"content": content, "usage": usage}


def anthropic_events(reply, rng):
    whole = anthropic_whole(reply)
    early = rng.randint(0, 2)  # blocks that come whole in the first event
    start = {"content": whole["content"][:early], "stop_reason": None}
    start["usage"] = whole["usage"] | {"output_tokens": 1}
    events = [{"type": "message_start", "message": whole | start}, {"type": "ping"}]
    for index, block in list(enumerate(whole["content"]))[early:]:
        kind = block["type"]
        if kind != "tool_use":
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind], rng)]
            block = block | {kind: ""}
        elif rng.random() < 0.3:  # the input comes with the block's start
            deltas = [{"type": "input_json_delta", "partial_json": ""}]
        else:
            parts = pieces(json.dumps(block["input"]), rng)
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in parts]
            block = block | {"input": {}}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    usage = rng.choice([{}, dict.fromkeys(whole["usage"]), whole["usage"]]) | {"output_tokens": reply.output}
    events.append({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage})
    return [*events, {"type": "message_stop"}]


# Bedrock's Converse


def converse_whole(reply):
    content = [{"reasoningContent": {"reasoningText": {"text": reply.reasoning}}}, {"text": reply.text}]
    for name, arguments, call_id in reply.tools:
        content.append({"toolUse": {"toolUseId": call_id, "name": name, "input": arguments}})
    usage = {
        "inputTokens": reply.fresh,
        "outputTokens": reply.output,
        "totalTokens": reply.input + reply.output,
        "cacheReadInputTokens": reply.read,
        "cacheWriteInputTokens": reply.written,
    }
    message = {"role": "assistant", "content": content}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}


def converse_frames(reply, rng):
    events = [("messageStart", {"role": "assistant"})]

    def add_deltas(index, deltas):
        events.extend(("contentBlockDelta", {"contentBlockIndex": index, "delta": each}) for each in deltas)
        events.append(("contentBlockStop", {"contentBlockIndex": index}))

    add_deltas(0, [{"reasoningContent": {"text": piece}} for piece in pieces(reply.reasoning, rng)])
    add_deltas(1, [{"text": piece} for piece in pieces(reply.text, rng)])
    for index, (name, arguments, call_id) in enumerate(reply.tools, 2):
        start = {"toolUse": {"toolUseId": call_id, "name": name}}
        events.append(("contentBlockStart", {"contentBlockIndex": index, "start": start}))
        add_deltas(index, [{"toolUse": {"input": piece}} for piece in pieces(json.dumps(arguments), rng)])
    events.append(("messageStop", {"stopReason": "end_turn"}))
    events.append(("metadata", {"usage": converse_whole(reply)["usage"]}))
    return b"".join(aws_frame(*event) for event in events)


# Gemini and Ollama


def gemini_whole(reply):
    parts = [{"text": reply.reasoning, "thought": True}, {"text": reply.text}]
    for name, arguments, call_id in reply.tools:
        parts.append({"functionCall": {"name": name, "args": arguments, "id": call_id}})
    usage = {
        "promptTokenCount": reply.fresh + reply.read,
        "toolUsePromptTokenCount": reply.written,
        "cachedContentTokenCount": reply.read,
        "candidatesTokenCount": reply.said,
        "thoughtsTokenCount": reply.thought,
        "totalTokenCount": reply.input + reply.output,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m-1"}


def gemini_events(reply, rng):
    whole = gemini_whole(reply)
    parts = [{"text": piece, "thought": True} for piece in pieces(reply.reasoning, rng)]
    parts += [{"text": piece} for piece in pieces(reply.text, rng)]
    parts += whole["candidates"][0]["content"]["parts"][2:]
    early = whole | {"usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 1}}
    events = [early | {"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    return [*events, whole | {"candidates": [{"finishReason": "STOP"}]}]


def ollama_whole(reply):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments, _ in reply.tools]
    message = {"role": "assistant", "content": reply.text, "thinking": reply.reasoning, "tool_calls": calls}
    counts = {"prompt_eval_count": reply.input, "eval_count": reply.output}
    return {"model": "m-1", "message": message, "done": True, "done_reason": "stop", **counts}


def ollama_lines(reply, rng):
    whole = ollama_whole(reply)
    messages = [{"thinking": piece} for piece in pieces(reply.reasoning, rng)]
    messages += [{"content": piece} for piece in pieces(reply.text, rng)]
    messages += [{"tool_calls": [call]} for call in whole["message"]["tool_calls"]]
    empty = {"role": "assistant", "content": ""}
    events = [{"model": "m-1", "message": empty | message, "done": False} for message in messages]
    return "".join(json.dumps(event) + "\n" for event in [*events, whole | {"message": empty}]).encode()


def _whole(make):
    return JSON, lambda reply, rng: json.dumps(make(reply)).encode()


def _streamed(make):
    return EVENTS, lambda reply, rng: server_events(make(reply, rng), rng)


# A form → its path, its content type, and a function of a reply and a generator that gives its body.
FORMS = {
    "chat": ("/v1/chat/completions", *_whole(chat_whole)),
    "chat stream": ("/v1/chat/completions", *_streamed(chat_events)),
    "responses": ("/v1/responses", *_whole(responses_whole)),
    "responses stream": ("/v1/responses", *_streamed(responses_events)),
    "anthropic": ("/v1/messages", *_whole(anthropic_whole)),
    "anthropic stream": ("/v1/messages", *_streamed(anthropic_events)),
    "invoke": ("/model/m/invoke", *_whole(anthropic_whole)),
    "invoke stream": (
        "/model/m/invoke-with-response-stream",
        AWS_EVENTS,
        lambda reply, rng: aws_chunks(anthropic_events(reply, rng)),
    ),
    "converse": ("/model/m/converse", *_whole(converse_whole)),
    "converse stream": ("/model/m/converse-stream", AWS_EVENTS, converse_frames),
    "gemini": ("/v1beta/models/m:generateContent", *_whole(gemini_whole)),
    "gemini stream": ("/v1beta/models/m:streamGenerateContent?alt=sse", *_streamed(gemini_events)),
    "ollama": ("/api/chat", *_whole(ollama_whole)),
    "ollama stream": ("/api/chat", "application/x-ndjson", ollama_lines),
}
