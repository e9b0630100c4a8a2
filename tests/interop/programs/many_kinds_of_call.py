"""Makes calls that vcrpy's format can hold, and two that it cannot: one that fails, and a function's."""

import os

import requests


def local():
    return 1


def run(base):
    answers = [requests.post(base + "/echo", json={"q": query}) for query in "zab"]
    for path in ("/gzip", "/binary", "/stream", "/moved", "/missing"):
        answers.append(requests.get(base + path))
    answers.append(requests.get(base + "/key", params={"api_key": os.environ["MY_API_KEY"]}))
    try:
        requests.get(base + "/reset")
    except requests.ConnectionError:
        local()
    return [[answer.status_code, answer.content.hex()] for answer in answers]
