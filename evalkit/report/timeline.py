"""A case's calls as the HTML page reads them, to draw its timeline."""

from collections.abc import Sequence

from evalkit.model import CallSummary, Json, ModelCall, Run, Usage
from evalkit.text import as_text, shorten

_TEXT_BUDGET = 1_500_000  # characters of excerpts and arguments in one report
_MAX_NAME_LENGTH = 300
_MAX_ARGUMENTS_LENGTH = 300


class Timelines:
    """The timelines of one report. Those that are asked for first get their texts, so that it stays small."""

    def __init__(self) -> None:
        self._budget = _TEXT_BUDGET

    def of(self, run: Run) -> dict[str, Json]:
        """Return a run's calls in order, and whether their texts were left out."""
        with_texts = self._budget > 0
        calls = [self._call_data(call, with_texts) for call in run.calls_in_order]
        return {"calls": calls, "lacksTexts": bool(calls) and not with_texts}

    def _call_data(self, call: CallSummary, with_texts: bool) -> list[Json]:
        details: dict[str, Json] = {}
        models = call.model_calls  # a recorded function may have asked several
        if models:
            details["model"] = ", ".join(filter(None, dict.fromkeys(map(_model_name, models))))
            details["tokens"] = describe_tokens(_total_usage(models))
            details["tools"] = [tool for each in models for tool in self._tools(each, with_texts)]
        if len(models) > 1:
            details["inside"] = [_describe_inner_call(each) for each in models]
        if with_texts:
            details |= {"sent": call.sent, "received": call.received}
            self._budget -= len(call.sent) + len(call.received)
        name = shorten(call.statement or call.request, _MAX_NAME_LENGTH)
        row = [call.engine, name, call.outcome, call.size, call.start_ms, call.duration_ms]
        details = {key: value for key, value in details.items() if value}
        return [*row, details] if details else row

    def _tools(self, model_call: ModelCall, with_texts: bool) -> list[tuple[str, str]]:
        tools = []
        for tool in model_call.tool_calls:
            arguments = shorten(as_text(tool.arguments), _MAX_ARGUMENTS_LENGTH) if with_texts else ""
            self._budget -= len(arguments)
            tools.append((shorten(tool.name, _MAX_NAME_LENGTH), arguments))
        return tools


def _model_name(call: ModelCall) -> str | None:
    return call.model or call.requested_model


def _describe_inner_call(call: ModelCall) -> str:
    return f"{_model_name(call) or 'a model'}: {describe_tokens(call.usage) or 'no tokens are known'}"


def _total_usage(calls: Sequence[ModelCall]) -> Usage:
    """Add up the calls' tokens. A part of the total would mislead, so one unknown count leaves it unknown."""
    inputs = [call.usage.input_tokens for call in calls]
    outputs = [call.usage.output_tokens for call in calls]
    return Usage(*(None if None in counts else sum(filter(None, counts)) for counts in (inputs, outputs)))


def describe_tokens(usage: Usage) -> str:
    """Write a call's tokens, as in "120 → 18 tokens". It is empty where they are not known, or 0."""
    if not usage.input_tokens:
        return ""
    if not usage.output_tokens:
        return f"{usage.input_tokens:,} tokens in"
    return f"{usage.input_tokens:,} → {usage.output_tokens:,} tokens"
