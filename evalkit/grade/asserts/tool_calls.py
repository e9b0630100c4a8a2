"""The asserts `tool-called` and `tool-order`, on the tool calls in the answers that a replay played.

Finding what is asked for settles an assert. Not finding it settles one only if every answer could be read.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from evalkit.cassette.secrets.stand_ins import MARK
from evalkit.grade.asserts import json_text
from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Json, ModelCall, Run, ToolCall
from evalkit.text import as_json, as_text, shorten

_NAME = r"\w[\w.:/-]*"
_MAX_ARGUMENTS_SHOWN = 120  # characters
_MAX_SHOWN = 400


class ToolCalled:
    """A parsed `tool-called` argument: a name, and perhaps some of the arguments."""

    def __init__(self, argument: str) -> None:
        name, brace, rest = argument.partition("{")
        self._name = name.strip()
        if not re.fullmatch(_NAME, self._name):
            raise CheckError('expected one tool\'s name, and perhaps arguments: weather {"city": "Oslo"}')
        try:
            self._arguments: dict[str, Json] = json_text.parse(brace + rest) if brace else {}
        except ValueError as error:
            raise CheckError(f'the arguments are not JSON like {{"city": "Oslo"}}: {error}') from None

    def test(self, run: Run | None) -> tuple[bool, str]:
        """Say whether the tool was called so, and which tools were called."""
        tools, doubt = _tools_called(run)
        named = [tool for tool in tools if tool.name == self._name]
        found = _describe(tools, with_arguments_of=self._name if self._arguments else None)
        if any(map(self._matches, named)):
            return True, found
        if any(map(self._may_match, named)):
            doubt = f"the arguments of {self._name} are not JSON or not recorded, or hold a secret's stand-in"
        return _not_found(found, doubt)

    def _matches(self, tool: ToolCall) -> bool:
        return all(self._has(tool, name) for name in self._arguments)

    def _may_match(self, tool: ToolCall) -> bool:
        """Say whether the arguments differ only where they cannot be read."""
        if not isinstance(tool.arguments, dict):
            return True
        differing = [name for name in self._arguments if not self._has(tool, name)]
        return all(MARK in as_text(tool.arguments.get(name)) for name in differing)

    def _has(self, tool: ToolCall, name: str) -> bool:
        if not isinstance(tool.arguments, dict) or name not in tool.arguments:
            return False
        return json_text.equal(tool.arguments[name], self._arguments[name])


class ToolOrder:
    """A parsed `tool-order` argument: names that must come in this order, with any others among them."""

    def __init__(self, argument: str) -> None:
        self._names = [name.strip() for name in argument.split(",")]
        if len(self._names) < 2 or not all(re.fullmatch(_NAME, name) for name in self._names):
            raise CheckError("expected the names of two or more tools, with commas: search,answer")

    def test(self, run: Run | None) -> tuple[bool, str]:
        """Say whether the tools were called in this order, and which tools were called."""
        tools, doubt = _tools_called(run)
        remaining = (tool.name for tool in tools)
        if all(name in remaining for name in self._names):  # each search goes on where the last one ended
            return True, _describe(tools)
        return _not_found(_describe(tools), doubt)


def _tools_called(run: Run | None) -> tuple[list[ToolCall], str | None]:
    """Return the tool calls of the whole answers, in order, and why there may have been more."""
    tools: list[ToolCall] = []
    has_answer = False
    doubt = None
    for engine, answer in _answers(run) if run else ():
        if not answer.is_language_model or answer.usage.input_tokens == 0:  # that is a refusal
            continue
        if answer.is_complete:
            has_answer = True
            tools += answer.tool_calls
        else:
            unread = f"an answer from {engine} was cut off, or is in a form that evalkit cannot read"
            doubt = answer.why_unknown or unread
    if not has_answer:
        reason = doubt or "this case played no model's answer in a form that evalkit can read"
        raise CheckError(f"cannot know which tools were called: {reason}")
    return tools, doubt


def _answers(run: Run) -> Iterator[tuple[str, ModelCall]]:
    """Yield each call to a model from which something may have come back, with its engine."""
    for call in run.calls_in_order:
        if call.size or call.inner_calls:
            yield from ((call.engine, answer) for answer in call.model_calls)
    yield from (("a live service", answer) for answer in run.allowed_model_calls)


def _not_found(found: str, doubt: str | None) -> tuple[bool, str]:
    if doubt:
        raise CheckError(f"cannot know: {doubt}. As far as is known, {found}")
    return False, found


def _describe(tools: Sequence[ToolCall], with_arguments_of: str | None = None) -> str:
    if not tools:
        return "no tool was called"
    labels = []
    for tool in tools:
        if tool.name == with_arguments_of:
            labels.append(f"{tool.name} {shorten(as_json(tool.arguments), _MAX_ARGUMENTS_SHOWN)}")
        else:
            labels.append(tool.name)
    counted = [(label, len(list(repeats))) for label, repeats in groupby(labels)]
    listed = ", ".join(label if count == 1 else f"{label} ({count} times)" for label, count in counted)
    return shorten(f"the tools called were {listed}", _MAX_SHOWN)
