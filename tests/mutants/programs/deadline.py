"""A pool asks three engines, and keeps what has arrived by a deadline."""

import os
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import requests

ENGINES = {"web": os.environ["WEB_URL"], "news": os.environ["NEWS_URL"], "archive": os.environ["ARCHIVE_URL"]}
DELAYS = {"news": 0.3}  # it asks its clients not to rush
DEADLINE = 2.0
KEEP = 6


def ask(name, query):
    time.sleep(DELAYS.get(name, 0))
    response = requests.get(f"{ENGINES[name]}/search", params={"q": query, "n": 4}, timeout=10)
    response.raise_for_status()
    return response.json()["results"]


def run(query):
    pool = ThreadPoolExecutor(max_workers=3)
    asked = {pool.submit(ask, name, query): name for name in ENGINES}
    arrived = []
    results = []
    try:
        for future in as_completed(asked, timeout=DEADLINE):
            arrived.append(asked[future])
            results.extend(future.result())
    except TimeoutError:
        pool.shutdown(wait=False, cancel_futures=True)
    results.sort(key=lambda result: result["score"], reverse=True)
    late = sorted(name for name in ENGINES if name not in arrived)
    return {"arrived": arrived, "late": late, "results": results[:KEEP]}
