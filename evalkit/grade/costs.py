"""Computes the metrics that come from a run's calls. A figure that is not known in full is left out."""

from collections.abc import Iterable, Mapping, Sequence
from math import fsum

from evalkit.grade.prices import cost_of, missing_price
from evalkit.metric_kinds import CALL_METRICS, CALLS, COST, MODEL_METRICS, TOOL_CALLS, rounded
from evalkit.model import STALE_NOTES, ModelCall, ModelUsage, Result, Run, Suite, ToolCall

_NO_USE = dict.fromkeys(MODEL_METRICS, 0)
_NOT_COVERED = "the case did not replay to its end"


class Costs:
    """Measures the calls of one suite, at today's prices."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        limited = {limit.partition("_")[2] for case in suite.cases for limit in case.limit}
        # Only then does a case that calls no model get zeros, which in a search suite would be noise.
        self._expects_models = bool(suite.prices) or not limited.isdisjoint(MODEL_METRICS)

    def add_to(self, result: Result, run: Run) -> Result:
        """Return the result with the metrics, the usage and the tools of the run's calls."""
        if not _is_whole_replay(run):
            return _without(result, CALL_METRICS, _NOT_COVERED) if run.cassette_digest else result
        result = _with_metrics(result, {CALLS: len(run.calls)})
        model_calls = run.model_calls
        if model_calls:
            result = _with_tokens(_with_tools(result, model_calls), model_calls)
            return self._priced(_with_surcharges(result, model_calls))
        result = result._replace(usage=())
        return _with_metrics(result, _NO_USE) if self._expects_models else result

    def align(self, stored: Result, current: Result, run: Run) -> tuple[Result, Result]:
        """Return a baseline's entry and today's result with the metrics that make them comparable.

        The entry gets its cost at today's prices. Where only one side calls a model, the other gets zeros.
        """
        if CALLS in current.metrics and stored.calls is not None and not run.silenced_calls:
            stored = _with_metrics(stored, {CALLS: sum(stored.calls.values())})
        if stored.usage == () and _has_model_metrics(current):
            stored = _with_metrics(stored, _NO_USE)
        elif stored.usage and stored.usage == current.usage and COST in current.metrics:
            stored = _with_metrics(stored, {COST: current.metrics[COST]})  # a price is slow to look up
        elif stored.usage:
            stored = self._priced(stored)
        if current.usage == () and _has_model_metrics(stored):
            current = _with_metrics(current, _NO_USE)
        return stored, current

    def _priced(self, result: Result) -> Result:
        if result.usage is None:
            return result
        costs = []
        for call in result.usage:
            cost = cost_of(call, self._suite.prices)
            if cost is None:
                return _without(result, [COST], missing_price(call, self._suite.prices))
            costs.append(cost)
        return _with_metrics(result, {COST: rounded(COST, fsum(costs))})


def _is_whole_replay(run: Run) -> bool:
    if not run.has_output or run.stale is not None:
        return False
    if any(finding.note in STALE_NOTES for finding in run.findings):
        return False
    return bool(run.cassette_digest or run.calls)


def _with_tools(result: Result, calls: Sequence[ModelCall]) -> Result:
    tools = tuple(ToolCall(tool.name, tool.arguments) for call in calls for tool in call.tool_calls)
    result = result._replace(tools=tools)
    for call in calls:
        if call.is_language_model and not call.is_complete:
            return _without(result, [TOOL_CALLS], _why_no_usage(call))
    return _with_metrics(result, {TOOL_CALLS: len(tools)})


def _with_tokens(result: Result, calls: Sequence[ModelCall]) -> Result:
    calls = [call for call in calls if call.api != "non-text"]
    for call in calls:
        if call.usage.input_tokens is None or call.usage.output_tokens is None:
            return _without(result, ["tokens", "input_tokens", "output_tokens", COST], _why_no_usage(call))
    input_tokens = sum(call.usage.input_tokens or 0 for call in calls)
    output_tokens = sum(call.usage.output_tokens or 0 for call in calls)
    usage = [
        ModelUsage(call.model, call.requested_model, call.provider, call.usage)
        for call in calls
        if any(call.usage)  # a refused request is free, whatever its model
    ]
    usage.sort(key=repr)  # so that the order of parallel calls does not rewrite the baseline
    counts = {
        "tokens": input_tokens + output_tokens,
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
    }
    return _with_metrics(result._replace(usage=tuple(usage)), counts)


def _with_surcharges(result: Result, calls: Sequence[ModelCall]) -> Result:
    """Take away the usage, which is all that a cost is made from, where more than that was billed."""
    for call in calls:
        if call.surcharge and result.usage is not None:
            why = f"a call is billed for {call.surcharge}, and evalkit has no price for that"
            return _without(result._replace(usage=None), [COST], why)
    return result


def _why_no_usage(call: ModelCall) -> str:
    if call.why_unknown:
        return call.why_unknown
    name = call.requested_model or call.model
    answer = f"an answer of {name!r}" if name else "a model's answer"
    if not call.is_complete:
        return f"{answer} was cut off, or is in a form that evalkit cannot read"
    if call.api == "openai-chat":
        return f'{answer} reports no usage. A stream needs stream_options={{"include_usage": True}}'
    return f"{answer} reports no usage"


def _has_model_metrics(result: Result) -> bool:
    return not result.metrics.keys().isdisjoint(MODEL_METRICS)


def _with_metrics(result: Result, metrics: Mapping[str, float]) -> Result:
    return result._replace(metrics={**result.metrics, **metrics})


def _without(result: Result, metrics: Iterable[str], why: str) -> Result:
    return result._replace(why_unknown={**result.why_unknown, **dict.fromkeys(metrics, why)})
