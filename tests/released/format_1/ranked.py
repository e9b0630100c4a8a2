"""Searches for teas, and ranks them by score."""

import os
import time

import requests

URL = "http://127.0.0.1:8741"


def search(query, depth=10):
    results = requests.get(f"{URL}/search", params={"q": query}, timeout=30).json()["results"]
    results.sort(key=lambda result: result["score"], reverse=True)
    hits = [{**result, "fetched_at": time.time()} for result in results[:depth]]
    return {"data": {"hits": hits}, "trace": os.urandom(4).hex()}


def titles(output):
    return [hit["title"] for hit in output["data"]["hits"]]


def answer(query):
    return f"Try {titles(search(query))[0]}."
