"""Keeps a cache in a shared folder, or works until its time budget is spent."""

import os
import pathlib
import time

import requests


def run(query):
    started, cache = time.monotonic(), pathlib.Path("kept/cache")
    requests.get(os.environ["URL"] + "/fresh")
    if query == "cached":
        if not cache.exists():
            cache.write_text(requests.get(os.environ["URL"] + "/cached").text)
        return cache.read_text()
    done = 0
    while done < 20 and time.monotonic() < started + 2:
        done += 1
        if time.sleep.__module__ == "time":  # only live: this stands for computing, which is free at replay
            time.sleep(0.7)
    return {"reranked": done}
