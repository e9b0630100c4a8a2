"""Fuses two engines' results into a mapping from id to score, whose order is the ranking."""

import os

import requests

ENGINES = [os.environ["WEB_URL"], os.environ["NEWS_URL"]]


def run(query):
    scores = {}
    for url in ENGINES:
        results = requests.get(f"{url}/search", params={"q": query, "n": 4}, timeout=10).json()["results"]
        for rank, result in enumerate(results):
            scores[result["id"]] = scores.get(result["id"], 0) + 1 / (rank + 2)
    return {"results": dict(sorted(scores.items(), key=lambda item: item[1], reverse=True))}
