"""The suite's `measures`, computed by ir-measures."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.model import Suite

_QUERY_ID = "1"  # ir-measures works on sets of queries, and each case is a set of one
_CUTOFF_LIMIT = 2**31  # the C code under ir-measures aborts the process on a cutoff that is out of range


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
        self._calculate = ir_measures.calc_aggregate
        self._measures = {}
        for name in suite.measures:
            try:
                self._measures[name] = ir_measures.parse_measure(name)
                self._try_out(self._measures[name])
            except Exception as error:  # it reports a bad name by half a dozen types, AssertionError too
                raise EvalkitError(
                    f"suite {suite.name}: ir-measures cannot compute {name!r}: {error}\n"
                    'Write measures as in `measures = ["P@5", "AP", "R(rel=2)@10"]`.'
                ) from None

    def _try_out(self, measure: Any) -> None:
        """Compute the measure on a tiny ranking, so that a bad one raises before any case is graded."""
        if not 0 < measure.params.get("cutoff", 1) < _CUTOFF_LIMIT:
            raise ValueError("the number after @ must be 1 or more, and below 2^31")
        self._calculate([measure], {_QUERY_ID: {"a": 1}}, {_QUERY_ID: {"a": 1.0}})

    def of(self, keys: Sequence[str | None], labels: Mapping[str, int]) -> dict[str, float]:
        """Return each measure's value for one ranking."""
        # Results get numbered ids, because the C code does not accept every text as an id.
        label_ids: dict[str | None, str] = {}
        grades = {}
        for number, (label, grade) in enumerate(labels.items()):
            label_ids[label] = f"label{number}"
            grades[label_ids[label]] = grade
        scores = {}
        for rank, key in enumerate(keys):
            result_id = label_ids.get(key, f"rank{rank}")
            scores[result_id] = float(len(keys) - rank)
        run = {}
        if scores:
            run[_QUERY_ID] = scores
        values = self._calculate(set(self._measures.values()), {_QUERY_ID: grades}, run)
        return {name: float(values[measure]) for name, measure in self._measures.items()}
