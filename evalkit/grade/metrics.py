"""The numbers that describe one output."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from evalkit.grade.measures import Measures
from evalkit.grade.ranking import TOP, label_keys, ranked_list
from evalkit.model import Case, Json, Suite

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def json_size(output: Json) -> int:
    return len(_compact(output).encode("utf-8", "surrogatepass"))


def ndcg(keys: Sequence[str | None], labels: Mapping[str, int]) -> float:
    best = sorted(labels.values(), reverse=True)
    if best[0] <= 0:
        return 0.0

    def dcg(grades: Iterable[int]) -> float:
        # 2^grade − 1, scaled by the best grade so that no grade overflows.
        return sum(
            (2.0 ** (grade - best[0]) - 2.0 ** -best[0]) / math.log2(rank + 1)
            for rank, grade in enumerate(grades, 1)
            if grade > 0
        )

    return dcg(_grades(keys, labels)) / dcg(best[:TOP])


def mrr(keys: Sequence[str | None], labels: Mapping[str, int], least: int) -> float:
    return next((1 / rank for rank, grade in enumerate(_grades(keys, labels), 1) if grade >= least), 0.0)


def _grades(keys: Sequence[str | None], labels: Mapping[str, int]) -> list[int]:
    return [0 if key is None else labels.get(key, 0) for key in keys[:TOP]]


def expects_ranking(case: Case, suite: Suite) -> bool:
    counts = "min_kept" in case.limit or "max_kept" in case.limit
    return bool(suite.results or suite.key or case.relevant or counts)


class Metrics:
    """Measures the outputs of one suite."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        graded = any(grade > 1 for case in suite.cases if case.relevant for grade in case.relevant.values())
        self._least_relevant = 2 if graded else 1
        self._measures = Measures(suite) if suite.measures else None

    def of(self, case: Case, output: Json, view: Json) -> dict[str, float]:
        items = ranked_list(output, self._suite)
        if items is None and not expects_ranking(case, self._suite):
            return {"bytes": json_size(view)}
        items = items or []  # an answer such as {"error": …} ranks nothing, and is graded so
        metrics: dict[str, float] = {"kept": len(items), "bytes": json_size(view)}
        if case.relevant:
            keys = label_keys(items if self._measures else items[:TOP], self._suite)
            metrics["ndcg"] = ndcg(keys, case.relevant)
            metrics["mrr"] = mrr(keys, case.relevant, self._least_relevant)
            if self._measures:
                metrics |= self._measures.of(keys, case.relevant)
        return metrics
