"""Searches with asyncio, fetches the pages at once, and gives a slow extra engine a moment."""

import asyncio
import os

import httpx

WEB = os.environ["WEB_URL"]
ARCHIVE = os.environ["ARCHIVE_URL"]
PATIENCE = 0.8


async def search(client, url, query):
    response = await client.get(f"{url}/search", params={"q": query, "n": 5})
    return response.json()["results"]


async def fetch(client, slots, key):
    async with slots:
        response = await client.get(f"{WEB}/page", params={"id": key}, timeout=10)
    return {"id": key, "text": response.json()["text"][:30]}


async def run(query):
    slots = asyncio.Semaphore(4)
    headers = {"User-Agent": "reader/1.0", "Accept-Language": "en"}
    async with httpx.AsyncClient(headers=headers, timeout=10) as client:
        hits = await search(client, WEB, query)
        pages = await asyncio.gather(*(fetch(client, slots, hit["id"]) for hit in hits[:4]))
        try:
            older = await asyncio.wait_for(search(client, ARCHIVE, query), timeout=PATIENCE)
        except TimeoutError:
            older = []
    return {"results": pages, "older": [hit["id"] for hit in older]}
