"""Sends a header that the files in foreign/ lack, so only a match without headers answers it."""

import requests


def run(query):
    url = "http://127.0.0.1:8741/search"
    return requests.get(url, params={"q": query}, headers={"X-Shelf": "top"}, timeout=30).json()
