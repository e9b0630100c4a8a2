"""Route a query, ask its engines at once, and fuse their answers into one short list."""

import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import urlsplit

import requests

from .engines import ENGINES, Hit

WEIGHTS = {"stems": 1.0, "titles": 0.5, "grams": 0.7}
RANK_OFFSET = 10  # the larger, the less a first place counts for against agreement between engines
ATTEMPTS = 3
KEEP = 10
SNIPPET_LENGTH = 120


def search(query: str) -> dict[str, Any]:
    engines = route(query)
    rankings, failed = {}, []
    with ThreadPoolExecutor(len(engines)) as pool:
        asked = {pool.submit(ask, engine, query): engine for engine in engines}
        for future in as_completed(asked):
            try:
                rankings[asked[future]] = future.result()
            except requests.RequestException:
                failed.append(asked[future])  # the others' answers are still worth having
    return {"query": query, "engines": engines, "failed": sorted(failed), "results": fuse(rankings)[:KEEP]}


def route(query: str) -> list[str]:
    """`stems` knows only English."""
    return ["titles", "grams"] if re.search(r"[\u4e00-\u9fff]", query) else ["stems", "titles", "grams"]


def ask(engine: str, query: str) -> list[Hit]:
    for attempt in range(ATTEMPTS - 1):
        try:
            return ENGINES[engine](query)
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code < 500:
                raise
            time.sleep(0.1 * 2**attempt)
    return ENGINES[engine](query)


def fuse(rankings: dict[str, list[Hit]]) -> list[dict[str, Any]]:
    """Weighted reciprocal rank fusion, with one result for each page however the engines spell its URL."""
    scores: dict[str, float] = defaultdict(float)
    found: dict[str, dict[str, Hit]] = defaultdict(dict)
    for engine, hits in sorted(rankings.items()):
        for rank, hit in enumerate(hits, 1):
            url = canonical(hit.url)
            if engine not in found[url]:
                found[url][engine] = hit
                scores[url] += WEIGHTS[engine] / (RANK_OFFSET + rank)
    ranked = sorted(scores, key=lambda url: (-scores[url], url))
    return [result(url, scores[url], found[url]) for url in ranked]


def canonical(url: str) -> str:
    parts = urlsplit(url)
    return f"https://{parts.netloc.removeprefix('www.')}{parts.path.rstrip('/')}"


def result(url: str, score: float, hits: dict[str, Hit]) -> dict[str, Any]:
    best = max(hits.values(), key=lambda hit: len(hit.snippet))
    return {
        "url": url,
        "title": best.title,
        "snippet": trim(best.snippet),
        "score": round(score, 4),
        "engines": list(hits),
    }


def trim(text: str) -> str:
    return text if len(text) <= SNIPPET_LENGTH else text[: SNIPPET_LENGTH - 1].rstrip() + "…"
