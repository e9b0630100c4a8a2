"""Grades runs: turns each `Run` into a `Result`."""

import hashlib
import json
from collections import Counter
from functools import cache, cached_property
from typing import TYPE_CHECKING

from evalkit.grade.costs import Costs
from evalkit.grade.ignored_fields import ignored_fields
from evalkit.grade.metrics import SCORE, Metrics, json_size
from evalkit.grade.ranking import drop_ignored, label_keys, ranked_list
from evalkit.metric_kinds import LATENCY, improvement, kind_of
from evalkit.model import Case, Decision, Json, Result, Run, Suite
from evalkit.project.redacted_cases import RedactedCases

if TYPE_CHECKING:
    from evalkit.grade.cascade.tiers import Cascade
    from evalkit.grade.scorers.suite_scorers import Scorers

_DIGEST_LENGTH = 12  # hexadecimal digits

_canonical_json = json.JSONEncoder(sort_keys=True, default=str).encode


class Grader:
    """Grades the runs of one suite, and the entries of its baseline."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._metrics = Metrics(suite)
        self.costs = Costs(suite)
        self.redacted = RedactedCases(suite)

    @cached_property
    def _cascade(self) -> "Cascade":
        from evalkit.grade.cascade.tiers import Cascade  # slow to import, and many suites do not need it

        return Cascade(self.suite)

    @cached_property
    def scorers(self) -> "Scorers":
        """The suite's scorers. Ask only if it has any."""
        from evalkit.grade.scorers.suite_scorers import Scorers

        return Scorers(self.suite)

    def grade(self, case: Case, run: Run) -> Result:
        """Return the run's result: its output without the ignored paths, its metrics and its decision."""
        suite = self.suite
        output = drop_ignored(run.output, suite.ignore)
        has_view = run.has_output and bool(suite.view)
        view = drop_ignored(run.view, suite.ignore) if has_view else None
        metrics: dict[str, float] = {}
        if run.has_output:
            metrics = self._metrics.of(case, output, view if has_view else output)
        decision = self._decide(case, run, output)
        if decision and decision.score is not None:
            metrics[SCORE] = decision.score
        unmeasured: tuple[str, ...] = ()
        if run.has_output and run.latency_ms is not None:
            metrics[LATENCY] = run.latency_ms
        elif run.has_output and run.cassette_digest:
            unmeasured = (LATENCY,)
        result = Result(
            case=case.id,
            output=output,
            has_output=run.has_output,
            metrics=metrics,
            decision=decision,
            calls=_calls_by_engine(run),
            sources=_source_digests(case, run),
            asserts=_assert_states(case, decision),
            view=view,
            has_view=has_view,
            ignored=ignored_fields(run.output, output) if has_view else {},
            plays=run.plays,
            types=run.types,
            unmeasured=unmeasured,
        )
        if suite.scorers and run.has_output:
            result = self.scorers.add_to(result, case, run)
        return self.costs.add_to(result, run)

    def _decide(self, case: Case, run: Run, output: Json) -> Decision | None:
        """Return the cascade's decision on `output`, with no secret in it."""
        if not (case.is_page or case.asserts or case.expected is not None or case.rubric is not None):
            return None
        if output is not run.output:
            run = run._replace(output=output)
        decision = self._cascade.decide(case, run)
        if decision and decision.checks:
            checks = self.redacted.checks(case, decision.checks)
            if checks is not decision.checks:
                return decision._replace(checks=checks)
        return decision

    def regrade(self, case: Case, stored: Result) -> Result:
        """Return a baseline's entry under today's labels and settings.

        A stored metric that cannot be computed today is kept.
        """
        if not stored.has_output:
            return stored
        output = drop_ignored(stored.output, self.suite.ignore)
        metrics = self._metrics.recompute(case, output, stored.metrics)
        if not (stored.has_view and self.suite.view):
            return stored._replace(output=output, metrics=metrics)
        view = drop_ignored(stored.view, self.suite.ignore)
        return stored._replace(
            output=output,
            metrics={**metrics, "bytes": json_size(view)},
            view=view,
            ignored={**stored.ignored, **ignored_fields(stored.output, output)},
        )

    def is_unmatched(self, case: Case, stored: Result) -> bool:
        """Say whether a baseline's entry had relevant results, yet today's labels know none of its keys."""
        if not case.relevant or not _had_relevant_results(stored, self.suite):
            return False
        items = ranked_list(stored.output, self.suite) or []
        return case.relevant.keys().isdisjoint(label_keys(items, self.suite))

    def rescore(self, case: Case, stored: Result, current: Result) -> Result:
        """Return a baseline's entry with its similarity to today's `expected`.

        Its status stays, so that a lost pass still shows.
        """
        score = self._cascade.rescore(case, stored, current)
        if score is None or not stored.decision:
            return stored
        decision = stored.decision._replace(score=score)
        return stored._replace(decision=decision, metrics={**stored.metrics, SCORE: score})


@cache
def assert_key(text: str) -> str:
    """Return the name under which an assert's state is stored.

    The text itself may hold a secret, and what redaction leaves of it depends on the machine's variables.
    """
    return _digest(text)


def _assert_states(case: Case, decision: Decision | None) -> dict[str, bool] | None:
    """Return whether each assert held. A failure without asserts says that none was accepted with it."""
    if decision is None or not (decision.checks or decision.status == "fail"):
        return None
    states = zip(case.asserts, decision.checks, strict=True)
    decided = [(assert_key(text), check.passed) for text, check in states if check.passed is not None]
    return dict(sorted(decided))


def _had_relevant_results(stored: Result, suite: Suite) -> bool:
    """Say whether any metric that comes from labels is better than 0."""
    for metric, value in stored.metrics.items():
        if kind_of(metric, suite).needs == "labels" and improvement(metric, value, suite) > 0:
            return True
    return False


def _calls_by_engine(run: Run) -> dict[str, int]:
    if not run.calls:
        return {}
    counts = Counter(call.engine for call in run.calls)
    return dict(sorted(counts.items()))


def _source_digests(case: Case, run: Run) -> dict[str, str]:
    """Return digests of what a result came from, so that a later difference can be traced to its cause."""
    relevant = None if case.relevant is None else dict(case.relevant)
    labels = [relevant, case.asserts, case.expected, case.rubric]
    digests = {"input": _digest(case.input), "labels": _digest(labels)}
    if run.cassette_digest:
        digests["cassette"] = run.cassette_digest
    if run.credentials:
        digests["credentials"] = run.credentials
    return digests


def _digest(value: Json) -> str:
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:_DIGEST_LENGTH]
