"""A pipeline that one edit makes regress in some cases, crash in q2 and go stale in q3."""

import json
import os
import urllib.request

FLIP = False


def run(query):
    key = os.environ["ENGINE_API_KEY"]
    url = f"URL/?q={query}&flip={FLIP and query == 'q3'}"
    results = json.load(urllib.request.urlopen(urllib.request.Request(url, headers={"X-Api-Key": key})))
    if FLIP and query == "q2":
        raise ValueError("broken")
    if FLIP and query > "q1":
        results.reverse()
    return {"results": results, "key": key, "odd": [float("nan"), 1.0, "中"]}
