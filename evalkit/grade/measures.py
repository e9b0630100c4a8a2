"""The suite's `measures`, computed by ir-measures."""

from collections.abc import Mapping, Sequence

from evalkit.errors import EvalkitError
from evalkit.model import Suite


class Measures:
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
                self._measures[name] = measure = ir_measures.parse_measure(name)
                if not 0 < measure.params.get("cutoff", 1) < 2**31:  # the C code underneath would abort
                    raise ValueError("the number after @ must be 1 or more, and below 2^31")
                self._calculate([measure], {"1": {"a": 1}}, {"1": {"a": 1.0}})
            except Exception as error:  # it reports a bad name by half a dozen types, AssertionError too
                raise EvalkitError(
                    f"suite {suite.name}: ir-measures cannot compute {name!r}: {error}\n"
                    'Write measures as in `measures = ["P@5", "AP", "R(rel=2)@10"]`.'
                ) from None

    def of(self, keys: Sequence[str | None], labels: Mapping[str, int]) -> dict[str, float]:
        # Results go by number: the C code underneath does not take every text as an id.
        ids: dict[str | None, str] = {key: f"label{number}" for number, key in enumerate(labels)}
        qrels = {ids[key]: grade for key, grade in labels.items()}
        run = {ids.get(key, f"rank{rank}"): float(len(keys) - rank) for rank, key in enumerate(keys)}
        values = self._calculate(set(self._measures.values()), {"1": qrels}, {"1": run} if run else {})
        return {name: float(values[measure]) for name, measure in self._measures.items()}
