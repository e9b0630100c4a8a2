"""The programs under test. This folder is copied into each project, beside a config.py."""

import json
import re
import sys
import time
from contextlib import closing, suppress
from typing import Any

from config import CLIENT, KEEP, URL
from ranking import ENGINES, TIMEOUT, fuse

if CLIENT == "requests":
    import requests

    def get(url: str) -> bytes:
        return requests.get(url, timeout=60).content

elif CLIENT in ("httpx", "httpx2"):
    # One client for all cases: a new one spends 20 ms on certificates, which would swamp the rest.
    client = __import__(CLIENT).Client(timeout=60)

    def get(url: str) -> bytes:
        return client.get(url).content

elif CLIENT == "urllib3":
    import urllib3

    def get(url: str) -> bytes:
        return urllib3.request("GET", url, timeout=60).data

elif CLIENT == "urllib":
    from urllib.request import urlopen

    def get(url: str) -> bytes:
        with urlopen(url, timeout=60) as response:
            return response.read()

elif CLIENT == "http.client":
    import http.client

    def get(url: str) -> bytes:
        with closing(http.client.HTTPConnection(URL.removeprefix("http://"), timeout=60)) as connection:
            connection.request("GET", url.removeprefix(URL))
            return connection.getresponse().read()

elif CLIENT == "aiohttp":
    import asyncio

    import aiohttp

elif CLIENT == "httpx-async":
    import asyncio

    import httpx


def search(query: str) -> Any:
    answers = []
    for engine in ENGINES:
        with suppress(OSError, ValueError, KeyError):  # it goes on without an engine, as `ablate` will see
            answers.append({"results": json.loads(get(f"{URL}/{engine}/search?q={query}"))["results"]})
    output = fuse(query, answers)
    return {**output, "results": output["results"][:KEEP]}


async def search_async(query: str) -> Any:
    async def ask(engine: str) -> Any:
        response = await session.get(f"{URL}/{engine}/search?q={query}")
        return json.loads(await response.read() if CLIENT == "aiohttp" else response.content)

    async with aiohttp.ClientSession() if CLIENT == "aiohttp" else httpx.AsyncClient() as session:
        return fuse(query, await asyncio.gather(*map(ask, ENGINES)))


def search_patiently(query: str) -> Any:
    def ask(url: str) -> Any:
        try:
            response = requests.get(url, timeout=TIMEOUT)
            response.raise_for_status()
        except (requests.Timeout, requests.HTTPError):
            time.sleep(0.5)
            response = requests.get(url, timeout=TIMEOUT)
        return response.json()

    return fuse(query, [ask(f"{URL}/{engine}/slow?q={query}") for engine in ENGINES])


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


if __name__ == "__main__":  # as a command target
    print(json.dumps(search(sys.stdin.read().strip())))
