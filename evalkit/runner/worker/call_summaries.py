"""Says of a case's calls what grading and reports need, since the calls themselves stay in the worker."""

import json
from collections.abc import Callable, Iterable

from evalkit.capture import timeline
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.player import Player
from evalkit.cassette import excerpts
from evalkit.cassette.calls import Call
from evalkit.cassette.model_apis import inner_calls, read_call
from evalkit.cassette.protocols import is_incidental
from evalkit.model import CallSummary, ModelCall
from evalkit.text import shorten

_EXCERPT_LENGTH = 400
_CLEANED_LENGTH = 20_000  # far more is cleaned than is kept, since a secret that is cut in two is not found


def of_recording(calls: Iterable[Call]) -> tuple[CallSummary, ...]:
    """Summarise the calls of a live run."""
    return _by_engine(_summarise(call) for call in calls if not is_incidental(call))


def of_replay(player: Player, clean: Callable[[str], str]) -> tuple[CallSummary, ...]:
    """Summarise the calls that a replay made. `clean` does to JSON what is done to the output."""
    on_real_clock = clock.met_real_time or player.served_another_program
    calls = [made for made in player.calls_made() if not is_incidental(made.call)]
    suite = player.suite
    with_texts = suite.keeps_model_texts or suite.keeps_excerpts
    summaries = []
    calls = timeline.in_order(calls, on_real_clock=on_real_clock, trust=player.pacing.trust)
    for position, made in enumerate(calls, 1):
        timing = made.call.timing
        recorded_ms = timing.latency + timing.transfer + timing.silence
        model_call = read_call(made.as_heard, with_texts=with_texts)
        if model_call and model_call.given and made.as_heard.request != made.call.request:
            # The model never saw today's values of what `ignore_request` leaves out, and they may vary.
            recorded = read_call(made.call, with_texts=True)
            model_call = model_call._replace(given=recorded and recorded.given)
        model_call = model_call and _cleaned(model_call, clean)
        summary = _summarise(made.call)._replace(
            position=position,
            start_ms=None if on_real_clock else round(made.start_ms),
            duration_ms=recorded_ms if on_real_clock else round(made.duration_ms),
            model_call=model_call,
            inner_calls=inner_calls.made_inside(made.call, player.cassette, model_call),
        )
        if with_texts:
            summary = summary._replace(statement=_clean_text(made.call.request.statement, clean))
        if suite.keeps_excerpts:
            summary = _with_excerpts(summary, made.call, clean)
        if summary.model_call and not suite.keeps_model_texts:
            summary = summary._replace(
                model_call=_without_texts(summary.model_call),
                inner_calls=tuple(map(_without_texts, summary.inner_calls)),
            )
        summaries.append(summary)
    return _by_engine(summaries)


def _summarise(call: Call) -> CallSummary:
    size = len(call.response.body) if call.response else 0
    return CallSummary(call.engine, str(call.request), call.outcome, size)


def _without_texts(model_call: ModelCall) -> ModelCall:
    return model_call._replace(text=None, reasoning=None, given=None, other_choices=None)


def _with_excerpts(summary: CallSummary, call: Call, clean: Callable[[str], str]) -> CallSummary:
    if summary.model_call and summary.model_call.given and summary.outcome.startswith("2"):
        sent, received = excerpts.newest_messages(summary.model_call), summary.model_call.text or ""
    else:
        bodies = excerpts.sent_beside_statement(call.request), call.response.body if call.response else b""
        texts = (_clean_text(excerpts.start_of(body, _CLEANED_LENGTH), clean) for body in bodies)
        sent, received = (" ".join(text.split()) for text in texts)
    return summary._replace(sent=shorten(sent, _EXCERPT_LENGTH), received=shorten(received, _EXCERPT_LENGTH))


def _clean_text(text: str, clean: Callable[[str], str]) -> str:
    return text and str(json.loads(clean(json.dumps(text, ensure_ascii=False))))


def _by_engine(summaries: Iterable[CallSummary]) -> tuple[CallSummary, ...]:
    return tuple(sorted(summaries, key=lambda call: (call.engine, call.request)))


def _cleaned(model_call: ModelCall, clean: Callable[[str], str]) -> ModelCall:
    if not model_call.tool_calls and model_call.text is None:
        return model_call
    return ModelCall.from_json(json.loads(clean(json.dumps(model_call, ensure_ascii=False))))
