"""A search that falls back to a spare engine for one query, and survives only some faults in the others."""

import json
import os
import urllib.error
import urllib.request
from contextlib import suppress


def ask(engine):
    return json.load(urllib.request.urlopen(os.environ["URL"] + engine, timeout=30))


def run(query):
    if query == "fallback":
        try:
            return ask("primary")
        except OSError:
            return ask("spare")
    results = []
    for engine in "noise", "good":
        with suppress(urllib.error.HTTPError):  # but not a time-out or a refusal
            results += ask(engine)
    return results
