"""Makes HTTP calls of many kinds. A case's input names the function to run."""

import asyncio
import datetime
import hashlib
import json
import os
import random
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

import aiohttp
import httpx
import requests

URL = "http://127.0.0.1:8741"
CLOSED_URL = "http://127.0.0.1:8742"


def run(name):
    result = globals()[name.replace("-", "_")]()
    if asyncio.iscoroutine(result):
        return asyncio.run(result)
    return result


def get(path, **parameters):
    return requests.get(URL + path, params=parameters, timeout=30)


def mirror(name, seconds):
    return get("/slow", name=name, seconds=seconds).json()["name"]


def race_as_completed():
    with ThreadPoolExecutor(3) as pool:
        delays = {"last": 1.2, "first": 0, "second": 0.6}
        futures = [pool.submit(mirror, name, seconds) for name, seconds in delays.items()]
        return [future.result() for future in as_completed(futures)]


def race_wait():
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(mirror, "late", 2), pool.submit(mirror, "prompt", 0)]
        done, pending = wait(futures, timeout=1)
        return {"done": sorted(future.result() for future in done), "pending": len(pending)}


async def race_asyncio():
    async with httpx.AsyncClient(base_url=URL, timeout=30) as client:
        late = asyncio.create_task(client.get("/slow?name=late&seconds=3"))
        prompt = asyncio.create_task(client.get("/slow?name=prompt&seconds=0.5"))
        done, pending = await asyncio.wait([late, prompt], return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        return [task.result().json()["name"] for task in done]


def race_cancel():
    with ThreadPoolExecutor(1) as pool:
        futures = [pool.submit(mirror, name, 1.5) for name in ("begun", "queued", "also-queued")]
        wait(futures, timeout=0.7)
        cancelled = [future.cancel() for future in futures]
        return {"cancelled": cancelled, "answer": futures[0].result()}


def identical_requests():
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(get, "/ticket") for _ in range(3)]
        return [future.result().json()["ticket"] for future in futures]


def failures():
    urls = {
        "refused": CLOSED_URL,
        "time-out": f"{URL}/slow?name=never&seconds=5",
        "reset": f"{URL}/reset",
        "cut-off": f"{URL}/cut-off",
    }
    outcomes = {}
    for name, url in urls.items():
        outcomes[name] = [outcome(client, url) for client in (requests, httpx)]
    return outcomes


def outcome(client, url):
    try:
        return client.get(url, timeout=1).text
    except (requests.RequestException, httpx.HTTPError) as error:
        return type(error).__name__


def retry():
    statuses = []
    for attempt in range(3):
        response = get("/flaky")
        statuses.append(response.status_code)
        if response.ok:
            break
        time.sleep(0.1 * 2**attempt)
    return {"statuses": statuses, "answer": response.json()}


def streams():
    with httpx.stream("POST", f"{URL}/sse", json={"stream": True}) as response:
        events = [line for line in response.iter_lines() if line]
    with requests.get(f"{URL}/ndjson", stream=True, timeout=30) as response:
        lines = [json.loads(line) for line in response.iter_lines()]
    with requests.get(f"{URL}/pieces", stream=True, timeout=30) as response:
        pieces = [piece.hex() for piece in response.iter_content(None)]
    return {"events": events, "lines": lines, "pieces": pieces}


def bodies():
    names = [
        "binary",
        "gzip",
        "gbk",
        "latin-1",
        "crlf",
        "escaped",
        "escaped-upper",
        "compact",
        "vectors",
        "feed",
        "empty",
    ]
    found = {}
    for name in names:
        response = get(f"/body/{name}")
        found[name] = {
            "status": response.status_code,
            "type": response.headers.get("Content-Type"),
            "sha256": hashlib.sha256(response.content).hexdigest(),
        }
    return found


def secret_key():
    key = os.environ["SHOP_API_KEY"]
    in_header = requests.get(f"{URL}/keyed", headers={"X-Api-Key": key}, timeout=30)
    in_query = get("/keyed", api_key=key)
    return [in_header.json(), in_query.json()]


def secret_token():
    credentials = {"user": "mei", "password": os.environ["SHOP_PASSWORD"]}
    token = httpx.post(f"{URL}/login", json=credentials).json()["access_token"]
    return httpx.get(f"{URL}/account", headers={"Authorization": f"Bearer {token}"}).json()


def secret_cookie():
    with requests.Session() as client:
        client.post(f"{URL}/sign-in", data={"user": "mei", "password": os.environ["SHOP_PASSWORD"]})
        return client.get(f"{URL}/account").json()


def chance_and_date():
    order = {"id": str(uuid.uuid4()), "draw": random.random(), "day": datetime.date.today().isoformat()}
    response = requests.post(f"{URL}/echo", params={"nonce": os.urandom(4).hex()}, json=order, timeout=30)
    return {"order": order, "answer": response.json()}


def client_requests():
    upload = requests.put(f"{URL}/echo", data=b"\x00\xff\x80", headers={"X-Shelf": "top"}, timeout=30)
    moved = get("/moved")
    return [upload.json(), moved.json(), [step.status_code for step in moved.history]]


def client_httpx():
    form = httpx.post(f"{URL}/echo", data={"name": "thé vert"})
    absent = httpx.get(f"{URL}/absent")
    return [form.json(), absent.status_code, absent.reason_phrase, absent.text]


def client_urllib():
    with urllib.request.urlopen(f"{URL}/echo", data=b"name=assam", timeout=30) as response:
        return json.load(response)


async def client_aiohttp():
    async with aiohttp.ClientSession() as client:
        async with client.post(f"{URL}/echo", json={"name": "龙井"}) as response:
            echo = await response.json()
        async with client.get(f"{URL}/body/gzip") as response:
            return [echo, await response.json()]
