"""Finds settings and labels that fit no output. They would leave a check that cannot fail."""

from collections.abc import Collection, Mapping, Sequence

from evalkit import json_paths
from evalkit.cassette import masks
from evalkit.errors import EvalkitError
from evalkit.grade.metrics import expects_ranking
from evalkit.grade.ranking import DEFAULT_RESULTS_PATH, label_keys, ranked_list, result_key
from evalkit.json_paths import JsonPath
from evalkit.model import Case, Json, Suite
from evalkit.text import as_json

_MAX_FIELDS_LISTED = 12
_MAX_LABELS_LISTED = 3


def require_readable(suite: Suite, cases: Sequence[Case], outputs: Sequence[Json]) -> None:
    """Raise an error where `results`, `key` or `ignore` leave nothing to grade in any of the outputs."""
    if not outputs:
        return
    is_ranked = any(expects_ranking(case, suite) for case in cases)
    for entry in suite.ignore:
        if masks.parse(entry):
            continue
        for path in json_paths.meanings(entry):
            if _leaves_nothing(path, suite, is_ranked):
                raise EvalkitError(
                    f"suite {suite.name}: {entry!r} in `ignore` leaves nothing to grade. "
                    "Name only the fields that should be ignored."
                )
    if is_ranked:
        rankings = _require_rankings(suite, outputs)
        if suite.key or any(case.relevant for case in cases):
            _require_keys(suite, rankings)


def _leaves_nothing(ignored: JsonPath, suite: Suite, is_ranked: bool) -> bool:
    """Say whether ignoring this path empties the whole output, or its ranked list."""
    if not json_paths.is_wildcard(ignored[-1]):
        return False
    emptied = ignored[:-1]
    if not emptied:
        return True
    if not is_ranked:
        return False
    if len(emptied) == 1 and json_paths.is_wildcard(emptied[0]):
        return True
    # The steps are joined because a key with dots in it may be written as one step or as several.
    results_paths = json_paths.meanings(suite.results or DEFAULT_RESULTS_PATH)
    return any(".".join(path) == ".".join(emptied) for path in results_paths)


def _require_rankings(suite: Suite, outputs: Sequence[Json]) -> list[list[Json]]:
    """Return the ranked lists of the outputs that have one. Raise an error if none has."""
    rankings = []
    for output in outputs:
        items = ranked_list(output, suite)
        if items is not None:
            rankings.append(items)
    if not rankings:
        raise EvalkitError(
            f"suite {suite.name}: no output has a ranked list at `{suite.results or DEFAULT_RESULTS_PATH}`."
            f"{_list_fields('An output', outputs[0])}\n"
            f"Set `results` to the list's path{_example_of_results(outputs[0])}{_hint_about_ignore(suite)}."
        )
    return rankings


def _example_of_results(output: Json) -> str:
    fields = output.items() if isinstance(output, dict) else ()
    lists = [name for name, value in fields if isinstance(value, list)]
    return f", as in results = {as_json(lists[0])}" if len(lists) == 1 else ""


def _require_keys(suite: Suite, rankings: list[list[Json]]) -> None:
    """Raise an error if there are results, and none of them has a key."""
    if not any(rankings):
        return
    for items in rankings:
        for item in items:
            if result_key(item, suite) is not None:
                return
    first_result = next(items[0] for items in rankings if items)
    key_name = f"`{suite.key}`" if suite.key else "`url` or `id`"
    raise EvalkitError(
        f"suite {suite.name}: no result has the key {key_name}.{_list_fields('A result', first_result)}\n"
        f"Set `key` to the field that identifies a result{_hint_about_ignore(suite)}."
    )


def _list_fields(subject: str, value: Json) -> str:
    """Return a sentence that names the value's fields, with a space before it, if the value has any."""
    if not isinstance(value, dict) or not value:
        return ""
    names = list(value)[:_MAX_FIELDS_LISTED]
    return f" {subject} has: {', '.join(names)}."


def _hint_about_ignore(suite: Suite) -> str:
    if suite.ignore:
        return ", and see that `ignore` does not drop it"
    return ""


def unmatched_labels(suite: Suite, outputs: Collection[Json]) -> tuple[str, bool] | None:
    """Return a message on the labels that match no result of the whole suite, if there are such labels.

    The second value says whether they look like a mistake, and not just like results that were not found.
    """
    case_of_label = _relevant_labels(suite)
    if not case_of_label:
        return None
    result_keys = _result_keys(suite, outputs)
    unmatched = [label for label in case_of_label if label not in result_keys]
    if not unmatched or not result_keys:
        return None
    if len(unmatched) < len(case_of_label):
        return _describe_unmatched(unmatched, case_of_label, result_keys)
    message = (
        "No label matches any result, so the ranking metrics are 0 and cannot fall. "
        f"A label is {unmatched[0]!r}, and a result's key is {min(result_keys)!r}. "
        "Fix the labels, or set `key`."
    )
    return message, True


def _relevant_labels(suite: Suite) -> dict[str, str]:
    """Map each label with a grade above 0 to the id of a case that has it."""
    case_of_label = {}
    for case in suite.cases:
        for label, grade in (case.relevant or {}).items():
            if grade > 0:
                case_of_label[label] = case.id
    return case_of_label


def _result_keys(suite: Suite, outputs: Collection[Json]) -> set[str]:
    keys: set[str] = set()
    for output in outputs:
        items = ranked_list(output, suite) or []
        keys.update(filter(None, label_keys(items, suite)))
    return keys


def _describe_unmatched(
    unmatched: list[str], case_of_label: Mapping[str, str], result_keys: set[str]
) -> tuple[str, bool]:
    """List some of the labels, the likely misspellings first. Also say whether there are any of those."""
    similar_keys = {_loose_form(key): key for key in sorted(result_keys)}
    misspelled = []
    others = []
    for label in unmatched:
        example = f"{label!r} in case {case_of_label[label]}"
        similar_key = similar_keys.get(_loose_form(label))
        if similar_key is None:
            others.append(example)
        else:
            misspelled.append(f"{example} (did you mean {similar_key!r}?)")
    examples = (misspelled + others)[:_MAX_LABELS_LISTED]
    ending = ", …" if len(unmatched) > _MAX_LABELS_LISTED else "."
    message = (
        f"Labels that match no result in the suite ({len(unmatched):,} of {len(case_of_label):,}): "
        f"{', '.join(examples)}{ending}"
    )
    return message, bool(misspelled)


def _loose_form(key: str) -> str:
    """Return a key without what often differs between two spellings of one URL."""
    without_scheme = key.casefold().split("://")[-1]
    return without_scheme.removeprefix("www.").strip("/ ")
