"""Bare threads wait a random moment each, and add their answers to one list as they arrive."""

import json
import os
import random
import threading
import time
from urllib.parse import urlencode
from urllib.request import urlopen

ENGINES = {"books": os.environ["BOOKS_URL"], "web": os.environ["WEB_URL"], "news": os.environ["NEWS_URL"]}
DELAYS = {"web": 0.2}  # it asks its clients not to rush


def collect(name, query, found, lock):
    time.sleep(DELAYS.get(name, 0) + random.uniform(0.002, 0.01))
    parameters = urlencode({"q": query, "n": 3})
    with urlopen(f"{ENGINES[name]}/search?{parameters}", timeout=10) as response:
        results = json.load(response)["results"]
    with lock:
        seen = {result["id"] for result in found}
        found.extend({"id": result["id"], "from": name} for result in results if result["id"] not in seen)


def run(query):
    found = []
    lock = threading.Lock()
    threads = [threading.Thread(target=collect, args=(name, query, found, lock)) for name in ENGINES]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(timeout=8)
    return {"count": len(found), "results": found[:7]}
