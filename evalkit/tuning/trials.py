"""A trial: what the cases came to at one point."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from evalkit.compare.engine_remarks import count_live_calls
from evalkit.compare.means import means_of
from evalkit.metric_kinds import is_tie
from evalkit.model import Comparison, Suite
from evalkit.tuning.space import Point

_canonical_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Flaw(NamedTuple):
    """Why one case rules a point out."""

    kind: Literal["error", "stale", "limit", "unscored"]
    reason: str


class Trial(NamedTuple):
    """The suite at one point. It keeps no outputs, so a long search needs little memory."""

    point: Point  # empty for today's values
    scores: Mapping[str, float]  # case → the metric that is tuned
    flaws: Mapping[str, Flaw] = {}  # by case, in the suite's order
    means: Mapping[str, float] = {}  # of every metric, as `check` gives them
    failing: frozenset[str] = frozenset()  # the cases that fail an assert, or their judge
    digest: str = ""  # of the outputs, the calls and the scores
    live_calls: Mapping[str, int] = {}  # by engine

    @property
    def status(self) -> str:
        """The kind of its first flaw, or "ok"."""
        return next((flaw.kind for flaw in self.flaws.values()), "ok")

    def agrees_with(self, other: "Trial", metric: str) -> bool:
        """Say whether another replay of the point gave each case the same score."""
        if self.flaws.keys() != other.flaws.keys() or self.scores.keys() != other.scores.keys():
            return False
        return all(is_tie(metric, score, other.scores[case]) for case, score in self.scores.items())


def trial_of(
    point: Point, cases: Sequence[Comparison], suite: Suite, metric: str, scored: Collection[str] = ()
) -> Trial:
    """Sum up the cases at a point. Each of those in `scored` must have the metric."""
    scores = {
        case.id: case.metrics[metric] for case in cases if metric in case.metrics and not case.is_unusable
    }
    flaws = {}
    for case in cases:
        if flaw := _flaw_of(case, metric if case.id in scored else None):
            flaws[case.id] = flaw
    return Trial(
        point=point,
        scores=scores,
        flaws=flaws,
        means=means_of(cases),
        failing=frozenset(case.id for case in cases if case.status == "fail"),
        digest=_digest(cases, scores),
        live_calls=count_live_calls(suite, (run for case in cases for run in case.runs)),
    )


def _flaw_of(case: Comparison, metric: str | None) -> Flaw | None:
    if case.is_unusable:
        is_stale = any(run.stale for run in case.runs)  # a made-up answer may well cause an error
        reasons = [run.stale for run in case.runs if run.stale] or case.reasons
        return Flaw("stale" if is_stale else case.verdict, reasons[0])  # type: ignore[arg-type]
    if case.broken_limits:
        return Flaw("limit", case.broken_limits[0])
    if metric is None or metric in case.metrics:
        return None
    assert case.result
    if case.status == "needs-judge":
        return Flaw("unscored", "its output has not been judged")
    return Flaw("unscored", case.result.why_unknown.get(metric, f"it has no {metric}"))


def _digest(cases: Sequence[Comparison], scores: Mapping[str, float]) -> str:
    digest = hashlib.sha256(_canonical_json(scores).encode())
    for case in cases:
        for recording in case.recordings:
            result, run = recording.result, recording.run
            assert result and run
            facts = [result.output, result.view, result.calls, run.plays, run.stale, run.error_site]
            digest.update(_canonical_json(facts).encode())
    return digest.hexdigest()
