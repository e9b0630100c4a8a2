"""Keeps what it has worked out in a folder beside its code."""

import json
import os
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

WEB = os.environ["WEB_URL"]
CACHE = Path(__file__).resolve().parent / "cache"
CACHE.mkdir(exist_ok=True)


def best_ids(word):
    with urlopen(f"{WEB}/search?{urlencode({'q': word, 'n': 3})}", timeout=10) as response:
        results = json.load(response)["results"]
    results = sorted(results, key=lambda result: result["score"], reverse=True)
    return [result["id"].upper() for result in results[:2]]


def cached(word):
    file = CACHE / f"{word}.json"
    if not file.exists():
        file.write_text(json.dumps(best_ids(word)), encoding="utf-8")
    return json.loads(file.read_text(encoding="utf-8"))


def run(query):
    return {"results": [{"word": word, "best": cached(word)} for word in query.lower().split()]}
