"""A pipeline that stays in the case q2 until the test lets it go, so that its worker can be killed there."""

import json
import os
import pathlib
import urllib.request

from ranker import rank


def run(query):
    results = json.load(urllib.request.urlopen(f"URL/?q={query}"))
    hold = pathlib.Path(os.environ.get("HOLD", "none"))
    if query == "q2" and hold.exists():
        held = hold.with_name("held")
        hold.rename(held)
        while held.exists():
            pass
    return rank(query, results)
