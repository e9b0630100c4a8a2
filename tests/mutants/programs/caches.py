"""Keeps searches in memory, and pages in files under HOME."""

import functools
import json
import os
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

WEB = os.environ["WEB_URL"]
PAGES = Path.home() / ".cache" / "reader"


def get(path, parameters):
    with urlopen(f"{WEB}/{path}?{urlencode(parameters)}", timeout=10) as response:
        return json.load(response)


@functools.lru_cache(maxsize=2)
def search(word):
    return get("search", {"q": word, "n": 2})["results"]


def page(key):
    file = PAGES / f"{key}.txt"
    if not file.exists():
        text = get("page", {"id": key})["text"]
        PAGES.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    return file.read_text(encoding="utf-8")


def run(query):
    results = []
    for word in query.lower().split():
        best = max(search(word), key=lambda result: result["score"])
        results.append({"id": best["id"], "word": word, "text": page(best["id"])[:20]})
    return {"results": results}
