"""Finds settings and labels that fit no output. They would leave a check that cannot fail."""

from collections.abc import Collection, Sequence

from evalkit.errors import EvalkitError
from evalkit.grade.metrics import expects_ranking
from evalkit.grade.ranking import label_keys, ranked_list, result_key
from evalkit.model import Case, Json, Suite


def require_readable(suite: Suite, cases: Sequence[Case], outputs: Sequence[Json]) -> None:
    """Raises where `results`, `key` or `ignore` leave nothing to grade in any of the outputs."""
    if not outputs:
        return
    unignored = ", and see that `ignore` does not drop it" if suite.ignore else ""
    is_ranked = any(expects_ranking(case, suite) for case in cases)
    for path in suite.ignore:
        if path == "*" or (is_ranked and path in ("*.*", f"{suite.results or 'results'}.*")):
            raise EvalkitError(
                f"suite {suite.name}: {path!r} in `ignore` leaves nothing to grade. Name fields."
            )
    if is_ranked:
        lists = [items for output in outputs if (items := ranked_list(output, suite)) is not None]
        if not lists:
            raise EvalkitError(
                f"suite {suite.name}: no output has a ranked list at `{suite.results or 'results'}`"
                f"{_fields('An output', outputs[0])}\nSet `results` to the list's path{unignored}."
            )
        needs_key = suite.key or any(case.relevant for case in cases)
        if (
            needs_key
            and any(lists)
            and all(result_key(item, suite) is None for items in lists for item in items)
        ):
            wanted = f"`{suite.key}`" if suite.key else "`url` or `id`"
            raise EvalkitError(
                f"suite {suite.name}: no result has the key {wanted}"
                f"{_fields('A result', next(filter(None, lists))[0])}\n"
                f"Set `key` to the field that identifies a result{unignored}."
            )


def _fields(what: str, value: Json) -> str:
    return f". {what} has: {', '.join(list(value)[:12])}." if isinstance(value, dict) and value else "."


def stray_labels(suite: Suite, outputs: Collection[Json]) -> tuple[str, bool] | None:
    """A word on the labels that match no result of the whole suite, and whether they look mistyped."""
    labels = {
        key: case.id for case in suite.cases for key, grade in (case.relevant or {}).items() if grade > 0
    }
    if not labels:
        return None
    seen = {key for output in outputs for key in label_keys(ranked_list(output, suite) or (), suite) if key}
    stray = [key for key in labels if key not in seen]
    if not stray or not seen:
        return None
    if len(stray) == len(labels):
        return (
            f"No label matches any result, so ndcg and mrr are 0 and cannot fall. A label is {stray[0]!r}, "
            f"and a result's key is {min(seen)!r}. Mend the labels, or set `key`."
        ), True
    lookalikes = {_loosely(key): key for key in sorted(seen)}
    stray.sort(key=lambda key: _loosely(key) not in lookalikes)
    examples = [
        f"{key!r} in case {labels[key]}"
        + (f" (did you mean {lookalikes[_loosely(key)]!r}?)" if _loosely(key) in lookalikes else "")
        for key in stray[:3]
    ]
    return (
        f"Labels that match no result in the suite ({len(stray):,} of {len(labels):,}): "
        f"{', '.join(examples)}{', …' if len(stray) > 3 else '.'}"
    ), _loosely(stray[0]) in lookalikes


def _loosely(key: str) -> str:
    return key.casefold().split("://")[-1].removeprefix("www.").strip("/ ")
