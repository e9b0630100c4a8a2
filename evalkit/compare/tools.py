"""Compares the sequences of tools that the models of two runs called."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from evalkit.compare.behaviour import has_same_cassette
from evalkit.model import Result, Run, ToolCall
from evalkit.text import clip

ToolDiff: TypeAlias = tuple[tuple[str, str], ...]  # see `Comparison.tool_diff`

_NAMES_WIDTH = 80


def tool_text(tool: ToolCall) -> str:
    """Write a tool call on one line, as in `weather {"city": "Oslo"}`."""
    if tool.arguments in (None, {}):
        return tool.name
    return f"{tool.name} {json.dumps(tool.arguments, ensure_ascii=False, sort_keys=True)}"


def diff_tools(before: Result, after: Result, run: Run) -> ToolDiff:
    """Return both sequences as one diff, or nothing if they differ by no more than chance."""
    if before.tools is None and before.usage != ():  # the entry does not say
        return ()
    if after.tools is None and after.usage != ():
        return ()
    old_tools, new_tools = before.tools or (), after.tools or ()
    old, new = list(map(tool_text, old_tools)), list(map(tool_text, new_tools))
    old_keys, new_keys = old, new
    if has_same_cassette(before, after) and before.plays == after.plays:
        # The answers are the same, and their arguments may echo a value that `ignore_request` lets vary.
        old_keys, new_keys = _names(old_tools), _names(new_tools)
    if old_keys == new_keys:
        return ()
    if Counter(old_keys) == Counter(new_keys) and _may_race(run):
        return ()
    return _aligned(old, new)


def describe_tool_change(before: Result, after: Result) -> str:
    """Say in one line how the tools changed."""
    old, new = _names(before.tools or ()), _names(after.tools or ())
    if old == new:
        return "the tools' arguments changed"
    old_text, new_text = (clip(", ".join(names) or "none", _NAMES_WIDTH) for names in (old, new))
    return f"tools {old_text} → {new_text}"


def _names(tools: Sequence[ToolCall]) -> list[str]:
    return [tool.name for tool in tools]


def _may_race(run: Run) -> bool:
    """Say whether timing may have set the order: an answer with tools was awaited beside another call."""
    busy_until = tools_until = 0
    for call in run.calls_in_order:
        if call.start_ms is None:  # on the real clock, only an edit takes calls out of their recorded order
            return False
        has_tools = any(each.tool_calls for each in call.model_calls)
        if call.start_ms < (busy_until if has_tools else tools_until):
            return True
        end = call.start_ms + (call.duration_ms or 0) - 1  # both figures are rounded
        busy_until = max(busy_until, end)
        if has_tools:
            tools_until = max(tools_until, end)
    return False


def _aligned(old: list[str], new: list[str]) -> ToolDiff:
    from difflib import SequenceMatcher  # a run that passes does not need it

    lines = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [("-", text) for text in old[old_start:old_end]]
        lines += [(" " if tag == "equal" else "+", text) for text in new[new_start:new_end]]
    return tuple(lines)
