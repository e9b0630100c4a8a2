"""A metasearch whose threads pick a browser's profile for each page with the global `random`."""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests
from browser_profiles import PROFILES

ENGINES = [os.environ["WEB_URL"], os.environ["NEWS_URL"], os.environ["BLOGS_URL"]]
PAGES = 2


def scrape(url, query):
    found = []
    for page in range(PAGES):
        response = requests.get(
            f"{url}/search",
            params={"q": query, "n": 3, "start": 3 * page},
            headers={**random.choice(PROFILES), "Referer": "/", "DNT": "1"},
            timeout=10,
        )
        response.raise_for_status()
        found += [result["id"] for result in response.json()["results"]]
    return found


def run(query):
    with ThreadPoolExecutor(max_workers=3) as pool:
        futures = [pool.submit(scrape, url, query) for url in ENGINES]
    votes = Counter()
    for future in futures:
        for rank, key in enumerate(future.result(), 1):
            votes[key] += 1 / rank
    ranked = sorted(votes, key=lambda key: (-votes[key], key))
    return {"results": [{"id": key, "score": round(votes[key], 3)} for key in ranked[:5]]}
