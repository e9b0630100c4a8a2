"""A streaming tool-call loop on the openai SDK."""

import inspect
import json
import os
from collections.abc import Callable
from typing import Any

from openai import OpenAI

from .handbook import read_section, search_handbook

PROMPT = "Answer from the handbook alone. Search it, read the best section, and reply in one sentence."
MODEL = os.environ.get("RAG_AGENT_MODEL", "scripted")
URL = os.environ.get("RAG_AGENT_URL", f"http://127.0.0.1:{os.environ.get('RAG_AGENT_PORT', '8704')}/v1")
MAX_TURNS = 5
TOOLS: dict[str, Callable[..., Any]] = {"search_handbook": search_handbook, "read_section": read_section}

client = OpenAI(base_url=URL)


def answer(question: str, show: Callable[[str], None] = lambda text: None) -> str:
    """The model's answer, then the sections that it read. `show` gets the text as it arrives."""
    messages: list[Any] = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
    sources: list[str] = []
    for _ in range(MAX_TURNS):
        text, calls = turn(messages, show)
        if not calls:
            footer = f"\n\nSources: {', '.join(sources)}" if sources else ""
            show(footer)
            return text + footer
        messages.append({"role": "assistant", "content": text or None, "tool_calls": calls})
        for call in calls:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            result = TOOLS[name](**arguments)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
            if name == "read_section":
                sources.append(arguments["title"])
    raise RuntimeError(f"no answer after {MAX_TURNS} turns")


def turn(messages: list[Any], show: Callable[[str], None]) -> tuple[str, list[dict[str, Any]]]:
    """One streamed reply: its text, and its tool calls put together from their pieces."""
    text = ""
    calls: dict[int, dict[str, Any]] = {}
    tools = [describe(tool) for tool in TOOLS.values()]
    with client.chat.completions.create(
        model=MODEL, messages=messages, tools=tools, stream=True, stream_options={"include_usage": True}
    ) as stream:
        for delta in (choice.delta for chunk in stream for choice in chunk.choices):
            if delta.content:
                text += delta.content
                show(delta.content)
            for piece in delta.tool_calls or ():
                empty = {"id": piece.id, "type": "function", "function": {"name": "", "arguments": ""}}
                function = calls.setdefault(piece.index, empty)["function"]
                if piece.function:
                    function["name"] += piece.function.name or ""
                    function["arguments"] += piece.function.arguments or ""
    return text, list(calls.values())


def describe(tool: Callable[..., Any]) -> Any:
    names = list(inspect.signature(tool).parameters)
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}
    return {"type": "function", "function": function}
