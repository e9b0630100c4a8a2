"""Empties an index, fills it, and reads it between the writes."""

import os

import requests

STORE = os.environ["STORE_URL"]
NOTES = {"a": "green tea", "b": "black tea and milk", "c": "coffee"}


def read(path, **parameters):
    return requests.get(f"{STORE}/{path}", params=parameters, timeout=10).json()


def index(keys):
    requests.post(f"{STORE}/index", json={key: NOTES[key] for key in keys}, timeout=10)


def run(query):
    requests.delete(f"{STORE}/reset", timeout=10)
    index(["a"])
    first = read("find", q=query)
    index(["b", "c"])
    count = read("count")
    found = read("find", q=query, n=5)
    return {"first": first, "count": count, "results": sorted(found, reverse=True)}
