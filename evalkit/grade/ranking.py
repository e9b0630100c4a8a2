"""Reads an output: drops its ignored paths, and finds its ranked list and each result's key.

`ignore`, `results` and `key` are paths, in either spelling of `json_paths`. In `ignore`, `*` means any one
key or list position, and a pattern after the path hides only a part of the value (`cassette/masks.py`).
"""

import json
import math
from collections.abc import Sequence

from evalkit import json_paths
from evalkit.cassette import masks
from evalkit.json_paths import CONTAINERS, Location
from evalkit.model import Json, Suite

TOP_RANKS = 10  # the ranks that `ndcg` and `mrr` look at
DEFAULT_RESULTS_PATH = "results"
_ORDER_KEY = "$order"  # the worker adds it to a mapping whose order counts, such as a Counter


def drop_ignored(output: Json, ignore: Sequence[str]) -> Json:
    """Return the output without what the entries name. Only the containers on the way there are copied."""
    for entry in ignore:
        mask = masks.parse(entry)
        output = mask.apply(output) if mask else json_paths.without(output, entry)
    return output


def locate(output: Json, suite: Suite) -> tuple[Location, list[Json] | None]:
    """Return the location of the ranked list, and the list. The list is None where the output has none."""
    if not suite.results and isinstance(output, list):
        return (), output
    location, value = json_paths.find(output, suite.results or DEFAULT_RESULTS_PATH)
    if isinstance(value, list):
        return location, value
    if suite.key in (None, "id") and (suite.results or suite.has_labels):  # or it may be any table of numbers
        is_at_top = not (location or suite.results)
        return location, _ranked_by_score(output if is_at_top else value)
    return location, None


def _ranked_by_score(scores: Json) -> list[Json] | None:
    """Return a mapping `{key: score}` as a ranked list, or None for any other value.

    The highest score comes first. Among equals it is the last key in the alphabet, as in trec_eval.
    """
    if not isinstance(scores, dict):
        return None
    places = {}
    if isinstance(scores.get(_ORDER_KEY), list):
        scores = dict(scores)
        places = {key_text(key): place for place, key in enumerate(scores.pop(_ORDER_KEY), 1)}
    if not scores or not set(map(type, scores.values())) <= {int, float}:
        return None
    ranked = sorted(scores, key=lambda key: (_nan_last(scores[key]), key), reverse=True)
    # The brackets keep these from passing for a real list's results, which would be another output.
    return [{"id": key, "(score)": scores[key], "(place)": places.get(key)} for key in ranked]


def _nan_last(score: float) -> float:
    return score if score == score else -math.inf


def ranked_list(output: Json, suite: Suite) -> list[Json] | None:
    """Return the output's ranked list, or None where it has none."""
    return locate(output, suite)[1]


def result_key(item: Json, suite: Suite) -> Json:
    """Return what identifies a result, or None where it has no such field."""
    if not isinstance(item, CONTAINERS):
        return item
    if suite.key:
        if type(item) is dict and suite.key in item:
            return item[suite.key]
        return json_paths.find(item, suite.key)[1]
    if isinstance(item, list):
        return None
    url = item.get("url")
    if url is None or url == "":
        return item.get("id")
    return url


def key_text(key: Json) -> str:
    """Return a key as labels spell it, so that 12 and "12" are one result."""
    if isinstance(key, str):
        return key
    if type(key) is int:
        return str(key)
    return json.dumps(key, ensure_ascii=False, sort_keys=True)


def key_texts(items: Sequence[Json], suite: Suite) -> list[str | None]:
    """Return each result's key as text, or None for a result that has none."""
    # The fast path: nearly always, every key is text in one top-level field.
    field = suite.key or "url"
    keys: list[Json] = [item.get(field) if type(item) is dict else item for item in items]
    if all(keys) and set(map(type, keys)) == {str}:
        return keys

    texts: list[str | None] = []
    for item in items:
        key = result_key(item, suite)
        if key is None:
            texts.append(None)
        else:
            texts.append(key_text(key))
    return texts


def label_keys(items: Sequence[Json], suite: Suite) -> list[str | None]:
    """Return the key to look up in the labels for each rank.

    It is None for a result with no key, and for a repeated result, which must not count twice.
    """
    keys = key_texts(items, suite)
    if len(set(keys)) == len(keys):
        return keys
    seen = set()
    for index, key in enumerate(keys):
        if key in seen:
            keys[index] = None
        seen.add(key)
    return keys


def result_name(items: Sequence[Json], index: int, suite: Suite) -> Json:
    """Return what reports call a result: its key, or else its rank."""
    key = result_key(items[index], suite)
    if key is None:
        return f"#{index + 1}"
    return key
