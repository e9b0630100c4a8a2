"""Reads its key on import, and sends a header that the imported cassette does not have."""

import os

import requests

KEY = os.environ["ENGINE_API_KEY"]


def ask(query):
    url = os.environ["BASE"] + "/search"
    return requests.post(url, params={"api_key": KEY}, json={"q": query}, headers={"X-Today": "new"})


def run(query):
    return [[answer.status_code, answer.json()] for answer in map(ask, ["other", query, query])]
