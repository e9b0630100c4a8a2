"""A scripted model on loopback, behind OpenAI's chat, Responses and embeddings APIs.

Where it is offered a tool it calls that once. Then it answers with the last thing that it was told.
"""

import base64
import json
import random
import re
import struct
import uuid

from support.server import Server

DIMENSIONS = 1536


def serve():
    return Server({"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/embeddings": embeddings})


def chat(request):
    body = request.json()
    last = body["messages"][-1]
    message = {"role": "assistant", "content": _answer(last["content"])}
    finish_reason = "stop"
    if body.get("tools") and last["role"] != "tool":
        call = {"id": _new_id("call"), "type": "function", "function": _call(body["tools"][0]["function"])}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        finish_reason = "tool_calls"
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1800000000,
        "model": body["model"],
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
        "usage": {"prompt_tokens": 40, "completion_tokens": 10, "total_tokens": 50},
    }


def responses(request):
    body = request.json()
    last = body["input"][-1]
    text = {"type": "output_text", "text": _answer(last.get("output") or last["content"]), "annotations": []}
    item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": [text]}
    if body.get("tools") and "output" not in last:
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call")}
        item |= _call(body["tools"][0])
    return {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": 1800000000,
        "status": "completed",
        "model": body["model"],
        "output": [item | {"status": "completed"}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 40,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 10,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 50,
        },
    }


def embeddings(request):
    body = request.json()
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    data = []
    for index, text in enumerate(texts):
        draw = random.Random(text).random
        vector = [round(draw() - 0.5, 9) for _ in range(DIMENSIONS)]
        if body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{DIMENSIONS}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def _answer(heard):
    text = "I heard: " + " ".join(str(heard).split())[-120:]
    fields = re.findall(r"<(\w+)>\\n\{\1\}", str(heard))  # DSPy shows the layout that it wants
    return "\n\n".join(f"<{field}>\n{text}\n</{field}>" for field in fields) or text


def _call(tool):
    arguments = dict.fromkeys(tool["parameters"]["properties"], "Oslo")
    return {"name": tool["name"], "arguments": json.dumps(arguments)}


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"
