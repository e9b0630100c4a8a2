"""Warms two caches at once. Their answers are not in the output."""

import os
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen


def warm(name):
    with urlopen(f"{os.environ['URL']}/{name}") as response:
        response.read()


def run(query):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(warm, ["a", "b"]))
    return query
