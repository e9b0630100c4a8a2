"""A command: reads a query, saves a note, searches, and prints JSON."""

import json
import os
import sys
from urllib.parse import urlencode
from urllib.request import Request, urlopen

STORE = os.environ["STORE_URL"]
WEB = os.environ["WEB_URL"]


def call(url, data=None):
    request = Request(url, data=data, headers={"User-Agent": "notes/1.0", "Accept": "application/json"})
    with urlopen(request, timeout=10) as response:
        return json.load(response)


def main():
    query = sys.stdin.read().strip()
    call(f"{STORE}/index", json.dumps({"last": query}).encode())
    count = call(f"{STORE}/count")
    results = call(f"{WEB}/search?{urlencode({'q': query, 'n': 4})}")["results"]
    titles = sorted(result["title"] for result in results if result["score"] >= 0.3)
    print(json.dumps({"notes": count, "titles": titles[:3]}, indent=2))


main()
