"""What `measures` come to where grades are fractions. ir-measures itself takes only whole numbers."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any


def is_linear_ndcg(measure: Any) -> bool:
    """Say whether a measure is plain nDCG, whose gain is the grade itself."""
    return bool(measure.NAME == "nDCG" and measure.params.keys() <= {"cutoff"})


def linear_ndcg(keys: Sequence[str | None], labels: Mapping[str, float], cutoff: int | None) -> float:
    """Return nDCG as trec_eval defines it, for grades of any kind."""
    ideal = _dcg(sorted(labels.values(), reverse=True)[:cutoff])
    found = _dcg(0 if key is None else labels.get(key, 0) for key in keys[:cutoff])
    return found / ideal if ideal else 0.0


def _dcg(grades: Iterable[float]) -> float:
    return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def relevant_from(measure: Any, grades: Collection[float]) -> float:
    """Return the grade from which a measure counts a result, since that is all that it asks of a grade.

    Raise ValueError for a measure that asks more, or that would pass over some of these grades unasked.
    """
    if "rel" in measure.params:
        return float(measure.params["rel"])
    if measure.NAME in ("Judged", "NumQ", "NumRet"):  # these read no grade
        return 1
    if "rel" not in measure.SUPPORTED_PARAMS:
        raise ValueError("it needs whole grades. Use nDCG, or a measure that takes `rel`, as in AP(rel=0.5).")
    if measure.SUPPORTED_PARAMS["rel"].default != 1 or any(0 < grade < 1 for grade in grades):
        example = measure(rel=0.5)
        raise ValueError(f"it must know from which grade a result is relevant. Write it as in {example}.")
    return 1


def as_binary(labels: Mapping[str, float], threshold: float) -> dict[str, int]:
    """Return 1 for each relevant result, and 0 for the others. Negative grades mean "not judged" to some."""
    return {key: 1 if grade >= threshold else min(math.floor(grade), 0) for key, grade in labels.items()}
