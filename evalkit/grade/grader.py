"""Run → Result."""

import hashlib
import json
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

from evalkit.grade.metrics import Metrics
from evalkit.grade.ranking import drop_ignored, label_keys, ranked_list
from evalkit.metric_kinds import is_quality
from evalkit.model import Case, Json, Result, Run, Suite
from evalkit.project.redacted_cases import RedactedCases

if TYPE_CHECKING:
    from evalkit.grade.cascade import Cascade

_canonical = json.JSONEncoder(sort_keys=True, default=str).encode


class Grader:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._metrics = Metrics(suite)
        self.redacted = RedactedCases(suite)

    @cached_property
    def _cascade(self) -> "Cascade":
        from evalkit.grade.cascade import Cascade

        return Cascade(self.suite)

    def grade(self, case: Case, run: Run) -> Result:
        suite = self.suite
        output = drop_ignored(run.output, suite.ignore)
        metrics: dict[str, float] = {}
        if run.has_output:
            view = drop_ignored(run.view, suite.ignore) if suite.view else output
            metrics = self._metrics.of(case, output, view)
        decision = None
        if case.is_page or case.asserts or case.expected is not None or case.rubric is not None:
            decision = self._cascade.decide(
                case, run if output is run.output else run._replace(output=output)
            )
        if decision and decision.checks:
            checks = self.redacted.checks(case, decision.checks)
            decision = decision if checks is decision.checks else decision._replace(checks=checks)
        if decision and decision.score is not None:
            metrics["score"] = decision.score
        labels = [case.relevant and dict(case.relevant), case.asserts, case.expected, case.rubric]
        sources = {"input": _digest(case.input), "labels": _digest(labels)}
        if run.cassette_digest:
            sources["cassette"] = run.cassette_digest
        calls = dict(sorted(Counter(call.engine for call in run.calls).items())) if run.calls else {}
        return Result(case.id, output, run.has_output, metrics, decision, calls, sources)

    def regrade(self, case: Case, stored: Result) -> Result:
        """A baseline's entry under today's labels and settings. A metric that today lacks is kept."""
        if not stored.has_output:
            return stored
        output = drop_ignored(stored.output, self.suite.ignore)
        today = self._metrics.of(case, output, output)
        if stored.metrics.get("kept") and not any(
            label_keys(ranked_list(output, self.suite) or (), self.suite)
        ):
            # The list or its key has been renamed since. Grading it as empty would hide a fall.
            today = {"bytes": today["bytes"]}
        if self.suite.view:
            del today["bytes"]  # only the code of that day could make its view
        return stored._replace(output=output, metrics={**stored.metrics, **today})

    def is_unmatched(self, case: Case, stored: Result) -> bool:
        """Whether an entry had relevant results, yet today's labels know none of its keys."""
        earned = any(
            value > 0 for name, value in stored.metrics.items() if is_quality(name) and name != "score"
        )
        keys = label_keys(ranked_list(stored.output, self.suite) or (), self.suite)
        return bool(earned and case.relevant and case.relevant.keys().isdisjoint(keys))

    def rescore(self, case: Case, stored: Result, now: Result) -> Result:
        """An entry with its similarity to today's `expected`. Its status stays, so a lost pass shows."""
        score = self._cascade.rescore(case, stored, now)
        if score is None or not stored.decision:
            return stored
        decision = stored.decision._replace(score=score)
        return stored._replace(decision=decision, metrics={**stored.metrics, "score": score})


def _digest(value: Json) -> str:
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]
