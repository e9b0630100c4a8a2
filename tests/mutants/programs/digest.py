"""Returns all that it found. Its view is the part that an agent is shown."""

import json
import os
from urllib.parse import urlencode
from urllib.request import urlopen

WEB = os.environ["WEB_URL"]
SHOWN = 4


def search(query, count):
    with urlopen(f"{WEB}/search?{urlencode({'q': query, 'n': count})}", timeout=10) as response:
        return json.load(response)["results"]


def run(query):
    results = search(query, 8)
    related = search(f"{query} tips", 2)
    return {"query": query, "results": results, "related": related}


def view(output):
    ranked = sorted(output["results"], key=lambda result: result["score"], reverse=True)
    shown = [{"id": result["id"], "title": result["title"][:12]} for result in ranked[:SHOWN]]
    more = len(ranked) - len(shown)
    return {"shown": shown, "more": more, "see": output["related"][0]["id"]}
