"""The part of the search pipeline that needs no network."""

from collections.abc import Iterable
from typing import Any

ENGINES = ("alpha", "beta", "gamma", "delta", "epsilon")


def fuse(query: str, answers: Iterable[Any]) -> dict[str, Any]:
    """The top ten by reciprocal rank fusion."""
    merged: dict[str, Any] = {}
    for answer in answers:
        for rank, hit in enumerate(answer["results"], 1):
            entry = merged.setdefault(hit["url"], {**hit, "snippet": hit["snippet"][:160], "score": 0})
            entry["score"] = round(entry["score"] + 1 / (60 + rank), 6)
    return {"query": query, "results": sorted(merged.values(), key=lambda hit: -hit["score"])[:10]}
