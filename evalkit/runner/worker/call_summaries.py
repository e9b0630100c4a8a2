"""Says of a case's calls what grading and reports need, since the calls themselves stay in the worker."""

import json
from collections.abc import Callable, Iterable

from evalkit.capture import timeline
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.player import Player
from evalkit.cassette.calls import Call
from evalkit.cassette.model_apis import read_call
from evalkit.cassette.protocols import is_incidental
from evalkit.model import CallSummary, ModelCall


def of_recording(calls: Iterable[Call]) -> tuple[CallSummary, ...]:
    """Summarise the calls of a live run."""
    return _by_engine(_summarise(call) for call in calls if not is_incidental(call))


def of_replay(player: Player, clean: Callable[[str], str]) -> tuple[CallSummary, ...]:
    """Summarise the calls that a replay made. `clean` does to JSON what is done to the output."""
    on_real_clock = clock.met_real_time or player.served_another_program
    calls = [made for made in player.calls_made() if not is_incidental(made.call)]
    summaries = []
    for position, made in enumerate(timeline.in_order(calls, on_real_clock=on_real_clock), 1):
        timing = made.call.timing
        recorded_ms = timing.latency + timing.transfer + timing.silence
        model_call = read_call(made.as_heard, with_texts=player.suite.keeps_model_texts)
        if model_call and model_call.given and made.as_heard.request != made.call.request:
            # The model never saw today's values of what `ignore_request` leaves out, and they may vary.
            recorded = read_call(made.call, with_texts=True)
            model_call = model_call._replace(given=recorded and recorded.given)
        summary = _summarise(made.call)._replace(
            position=position,
            start_ms=None if on_real_clock else round(made.start_ms),
            duration_ms=recorded_ms if on_real_clock else round(made.duration_ms),
            model_call=model_call and _cleaned(model_call, clean),
        )
        summaries.append(summary)
    return _by_engine(summaries)


def _summarise(call: Call) -> CallSummary:
    size = len(call.response.body) if call.response else 0
    return CallSummary(call.engine, str(call.request), call.outcome, size)


def _by_engine(summaries: Iterable[CallSummary]) -> tuple[CallSummary, ...]:
    return tuple(sorted(summaries, key=lambda call: (call.engine, call.request)))


def _cleaned(model_call: ModelCall, clean: Callable[[str], str]) -> ModelCall:
    if not model_call.tool_calls and model_call.text is None:
        return model_call
    return ModelCall.from_json(json.loads(clean(json.dumps(model_call, ensure_ascii=False))))
