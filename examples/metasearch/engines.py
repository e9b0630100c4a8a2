"""Clients for the three engines. Each speaks its own dialect, and all give back the same `Hit`s."""

import os
from typing import NamedTuple
from xml.etree import ElementTree

import requests

PORTS = [int(port) for port in os.environ.get("METASEARCH_PORTS", "8701,8702,8703").split(",")]
STEMS, TITLES, GRAMS = (f"http://127.0.0.1:{port}" for port in PORTS)
DEPTH = 15  # hits asked of each engine
TIMEOUT = 10  # seconds
ATOM = {"": "http://www.w3.org/2005/Atom"}


class Hit(NamedTuple):
    url: str
    title: str
    snippet: str


def stems(query: str) -> list[Hit]:
    response = requests.get(f"{STEMS}/search", params={"q": query, "n": str(DEPTH)}, timeout=TIMEOUT)
    response.raise_for_status()
    return [Hit(hit["url"], hit["title"], hit["snippet"]) for hit in response.json()["results"]]


def titles(query: str) -> list[Hit]:
    response = requests.post(f"{TITLES}/query", json={"text": query, "size": DEPTH}, timeout=TIMEOUT)
    response.raise_for_status()
    return [Hit(hit["link"], hit["name"], "") for hit in response.json()["hits"]]


def grams(query: str) -> list[Hit]:
    response = requests.get(f"{GRAMS}/feed", params={"terms": query, "count": str(DEPTH)}, timeout=TIMEOUT)
    response.raise_for_status()
    entries = ElementTree.fromstring(response.content).iterfind("entry", ATOM)
    return [Hit(*(entry.findtext(tag, "", ATOM) for tag in ("id", "title", "summary"))) for entry in entries]


ENGINES = {"stems": stems, "titles": titles, "grams": grams}
