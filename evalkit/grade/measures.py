"""The suite's `measures`, computed by ir-measures."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from evalkit.errors import EvalkitError
from evalkit.grade import fractions
from evalkit.model import Suite
from evalkit.text import first_line, short_repr

_Qrels: TypeAlias = dict[str, dict[str, int]]  # query → result → grade
_Run: TypeAlias = dict[str, dict[str, float]]  # query → result → score

_QUERY_ID = "1"  # ir-measures works on sets of queries, and each case is a set of one
_UNRANKED_ID = "unranked"
_CUTOFF_LIMIT = 2**31  # the C code under ir-measures aborts the process on a cutoff that is out of range
_MAX_GDEVAL_GRADE = 4  # of the script that computes ERR, and nDCG with exponential gains


class Measures:
    """Computes the metrics that one suite names in `measures`."""

    def __init__(self, suite: Suite) -> None:
        try:
            import ir_measures
        except ImportError:
            raise EvalkitError(
                f"suite {suite.name}: `measures` needs ir-measures.\n"
                "Run: pip install 'evalkit-replay[measures]'"
            ) from None
        self._suite = suite
        self._calculate = ir_measures.calc_aggregate
        self._measures = {}
        self._thresholds: dict[str, float] = {}  # for those that get each grade as 0 or 1
        self._cutoffs: dict[str, int | None] = {}  # for those that are nDCG, and get fractions
        grades = {grade for case in suite.cases for grade in (case.relevant or {}).values()}
        has_fractions = any(grade % 1 for grade in grades)
        for name in suite.measures:
            try:
                written = ir_measures.parse_measure(name)
                has_fractional_rel = isinstance(written.params.get("rel"), float)
                self._measures[name] = written(rel=1) if has_fractional_rel else written
                self._try_out(self._measures[name])
            except Exception as error:  # it reports a bad name by half a dozen types, AssertionError too
                raise EvalkitError(
                    f"suite {suite.name}: ir-measures cannot compute {name!r}: {error}\n"
                    'Write measures as in `measures = ["P@5", "AP", "R(rel=2)@10"]`.'
                ) from None
            if has_fractions or has_fractional_rel:
                self._prepare_for_fractions(name, written, grades)
            elif ir_measures.gdeval.supports(written):
                self._refuse_high_grades(name)

    def _prepare_for_fractions(self, name: str, measure: Any, grades: Collection[float]) -> None:
        if fractions.is_linear_ndcg(measure):
            self._cutoffs[name] = measure.params.get("cutoff")
            return
        try:
            self._thresholds[name] = fractions.relevant_from(measure, grades)
        except ValueError as error:
            raise EvalkitError(
                f"suite {self._suite.name}: {name!r} cannot take grades that are fractions: {error}"
            ) from None
        if "rel" in measure.params:
            self._measures[name] = measure(rel=1)

    def _refuse_high_grades(self, name: str) -> None:
        for case in self._suite.cases:
            grade = max((case.relevant or {}).values(), default=0)
            if grade > _MAX_GDEVAL_GRADE:
                raise EvalkitError(
                    f"suite {self._suite.name}: ir-measures computes {name!r} only for grades up to"
                    f" {_MAX_GDEVAL_GRADE}, and the case {short_repr(case.id)} has a grade of {grade}.\n"
                    "Lower the grades, or take it out of `measures`."
                )

    def _try_out(self, measure: Any) -> None:
        """Compute the measure on a tiny ranking, so that a bad one raises before any case is graded."""
        if not 0 < measure.params.get("cutoff", 1) < _CUTOFF_LIMIT:
            raise ValueError("the number after @ must be 1 or more, and below 2^31")
        self._calculate([measure], {_QUERY_ID: {"a": 1}}, {_QUERY_ID: {"a": 1.0}})

    def of(self, keys: Sequence[str | None], labels: Mapping[str, float]) -> dict[str, float]:
        """Return each measure's value for one ranking."""
        try:
            return self._values(self._measures, keys, labels)
        except Exception:  # any type, as above. One measure at a time shows which it was
            return {name: self._value_alone(name, keys, labels) for name in self._measures}

    def _values(
        self, names: Collection[str], keys: Sequence[str | None], labels: Mapping[str, float]
    ) -> dict[str, float]:
        values = {}
        by_threshold: dict[float | None, list[str]] = defaultdict(list)
        for name in names:
            if name in self._cutoffs:
                values[name] = fractions.linear_ndcg(keys, labels, self._cutoffs[name])
            else:
                by_threshold[self._thresholds.get(name)].append(name)
        for threshold, group in by_threshold.items():
            grades = labels if threshold is None else fractions.as_binary(labels, threshold)
            found = self._calculate({self._measures[name] for name in group}, *_qrels_and_run(keys, grades))
            values |= {name: float(found[self._measures[name]]) for name in group}
        if not all(map(math.isfinite, values.values())):  # no fall to or from NaN would be seen
            raise ValueError("it has no value for this ranking")
        return {name: values[name] for name in names}

    def _value_alone(self, name: str, keys: Sequence[str | None], labels: Mapping[str, float]) -> float:
        try:
            return self._values([name], keys, labels)[name]
        except Exception as error:
            case_ids = [case.id for case in self._suite.cases if case.relevant is labels]
            subject = f"the case {short_repr(case_ids[0])}" if case_ids else "one of its cases"
            raise EvalkitError(
                f"suite {self._suite.name}: ir-measures cannot compute {name!r} for {subject}:"
                f" {first_line(str(error)) or type(error).__name__}\n"
                "Check that case's labels, or take it out of `measures`."
            ) from None


def _qrels_and_run(keys: Sequence[str | None], labels: Mapping[str, float]) -> tuple[_Qrels, _Run]:
    """Return whole grades and a ranking as ir-measures takes them."""
    # Results get numbered ids, because the C code does not accept every text as an id.
    label_ids: dict[str | None, str] = {}
    grades = {}
    for number, (label, grade) in enumerate(labels.items()):
        label_ids[label] = f"label{number}"
        grades[label_ids[label]] = int(grade)
    if max(grades.values(), default=0) < 0:
        grades[_UNRANKED_ID] = 0  # the C code crashes or hangs where every grade is negative
    scores = {}
    for rank, key in enumerate(keys):
        result_id = label_ids.get(key, f"rank{rank}")
        scores[result_id] = float(len(keys) - rank)
    return {_QUERY_ID: grades}, {_QUERY_ID: scores} if scores else {}
