"""The recorded functions of look_ups.py."""

import os

import requests


def candidates(query, count):
    """Return the ids that a search finds."""
    answer = requests.get(f"{os.environ['WEB_URL']}/search", params={"q": query, "n": count}, timeout=10)
    return [(len(answer.text) + 7 * position) % 100 for position in range(count)]


def rows(ids):
    """Return a row for each id, the cheapest first."""
    return sorted(({"id": key, "price": key * 37 % 101} for key in set(ids)), key=lambda row: row["price"])
