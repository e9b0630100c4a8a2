"""Computes the numbers that describe one output. Each of them has a row in `metric_kinds.METRICS`."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from evalkit.grade.ranking import TOP_RANKS, label_keys, ranked_list
from evalkit.model import Case, Json, Suite

SCORE = "score"  # the one metric that comes from the cascade
_RELEVANT_GRADE = 2

_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Metrics:
    """Measures the outputs of one suite."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._top_grade = _top_grade(suite)
        self._measures = None
        if suite.measures:
            from evalkit.grade.measures import Measures

            self._measures = Measures(suite)

    def of(self, case: Case, output: Json, view: Json) -> dict[str, float]:
        """Return the metrics of an output. Its size is that of `view`, the form that a reader gets."""
        items = ranked_list(output, self._suite)
        if items is None:
            if not expects_ranking(case, self._suite):
                return {"bytes": json_size(view)}
            items = []  # an answer such as {"error": …} ranks nothing, and is graded as an empty list
        metrics: dict[str, float] = {"kept": len(items), "bytes": json_size(view)}
        if case.relevant:
            if not self._measures:
                items = items[:TOP_RANKS]  # only `measures` can look further
            keys = label_keys(items, self._suite)
            metrics["ndcg"] = ndcg(keys, case.relevant)
            metrics["mrr"] = mrr(keys, case.relevant, lowest_relevant_grade(case.relevant, self._top_grade))
            if self._measures:
                metrics |= self._measures.of(keys, case.relevant)
        return metrics

    def recompute(self, case: Case, output: Json, stored: Mapping[str, float]) -> dict[str, float]:
        """Return the metrics of a baseline's output: today's where they can be computed, else `stored`."""
        metrics = self.of(case, output, output)
        if stored.get("kept") and not self._has_keys(output):
            # The list or its key has been renamed since. Grading it as empty would hide a fall.
            metrics = {"bytes": metrics["bytes"]}
        if self._suite.view:
            del metrics["bytes"]  # it is the view's
        return {**stored, **metrics}

    def _has_keys(self, output: Json) -> bool:
        items = ranked_list(output, self._suite) or []
        return any(label_keys(items, self._suite))


def expects_ranking(case: Case, suite: Suite) -> bool:
    """Say whether the settings or the case show that the output is meant to hold a ranked list."""
    if suite.results or suite.key or case.relevant:
        return True
    return "min_kept" in case.limit or "max_kept" in case.limit


def json_size(output: Json) -> int:
    """Return the number of bytes in the output, as compact JSON in UTF-8."""
    return len(_compact_json(output).encode("utf-8", "surrogatepass"))


def ndcg(keys: Sequence[str | None], labels: Mapping[str, float]) -> float:
    """Return the normalised discounted cumulative gain of the top results."""
    ideal_grades = sorted(labels.values(), reverse=True)[:TOP_RANKS]
    best_grade = ideal_grades[0]
    ideal = _dcg(ideal_grades, best_grade)
    return _dcg(_top_grades(keys, labels), best_grade) / ideal if ideal else 0.0


def mrr(keys: Sequence[str | None], labels: Mapping[str, float], relevant_grade: float) -> float:
    """Return 1 / rank of the first top result whose grade is `relevant_grade` or more, or else 0."""
    for rank, grade in enumerate(_top_grades(keys, labels), 1):
        if grade >= relevant_grade:
            return 1 / rank
    return 0.0


def _dcg(grades: Iterable[float], best_grade: float) -> float:
    """Return the discounted cumulative gain, divided by 2^best_grade so that no grade overflows."""
    discounted_gains = []
    for rank, grade in enumerate(grades, 1):
        if grade > 0:
            gain = 2.0 ** (grade - best_grade) - 2.0**-best_grade  # 2^grade − 1, divided likewise
            discounted_gains.append(gain / math.log2(rank + 1))
    return sum(discounted_gains)


def _top_grades(keys: Sequence[str | None], labels: Mapping[str, float]) -> list[float]:
    return [0 if key is None else labels.get(key, 0) for key in keys[:TOP_RANKS]]


def lowest_relevant_grade(labels: Mapping[str, float], top_grade: float) -> float:
    """Return the grade from which `mrr` counts one of a case's results. `top_grade` is that of its suite."""
    if top_grade >= _RELEVANT_GRADE:
        return _RELEVANT_GRADE
    # Labels of yes and no, or a click model's fractions, all of which may be small.
    best_grade = max(labels.values())
    return best_grade / 2 if best_grade > 0 else math.inf


def _top_grade(suite: Suite) -> float:
    return max((max(case.relevant.values()) for case in suite.cases if case.relevant), default=0)
