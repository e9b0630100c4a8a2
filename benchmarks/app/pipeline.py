"""The programs that need no framework. This folder is copied into each project, beside a config.py."""

import json
import re
from contextlib import suppress
from typing import Any

from config import CLIENT, KEEP, URL
from ranking import ENGINES, fuse

if CLIENT == "requests":
    import requests

    def get(url: str) -> bytes:
        return requests.get(url, timeout=60).content

else:
    import httpx

    # One client for all cases: a new one spends 20 ms on certificates, which would swamp the rest.
    client = httpx.Client(timeout=60)

    def get(url: str) -> bytes:
        return client.get(url).content


def search(query: str) -> Any:
    output = fuse(query, [json.loads(get(f"{URL}/{engine}/search?q={query}")) for engine in ENGINES])
    return {**output, "results": output["results"][:KEEP]}


def probe(calls: str) -> int:
    """Count the items that answer. An edit of KEEP changes every request."""
    found = 0
    for n in range(int(calls)):
        with suppress(OSError):
            found += bool(get(f"{URL}/item?n={n}&keep={KEEP}"))
    return found


def crawl(calls: str) -> Any:
    return fuse(calls, (json.loads(get(f"{URL}/item?n={n}")) for n in range(int(calls))))


def read_page(query: str) -> Any:
    page = get(f"{URL}/page?q={query}").decode()
    paragraphs = re.findall(r'<p class="c0">(.*)</p>', page)
    return {"characters": len(page), "first": paragraphs[:3], "last": paragraphs[-1]}


def chat(query: str) -> Any:
    with client.stream("GET", f"{URL}/stream?q={query}") as response:
        events = [json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {")]
    return "".join(event["choices"][0]["delta"]["content"] for event in events)
