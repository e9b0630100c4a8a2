"""Asks a mirror too if the first engine is slow, and takes whichever answers first."""

import asyncio
import os

import aiohttp

PRIMARY = os.environ["PRIMARY_URL"]
MIRROR = os.environ["MIRROR_URL"]
HEDGE_AFTER = 0.4


async def ask(session, name, url, query):
    async with session.get(f"{url}/search", params={"q": query, "n": 4}) as response:
        answer = await response.json()
    return name, answer["results"]


async def run(query):
    async with aiohttp.ClientSession(headers={"X-Client": "hedge"}, raise_for_status=True) as session:
        tasks = [asyncio.create_task(ask(session, "primary", PRIMARY, query))]
        done, pending = await asyncio.wait(tasks, timeout=HEDGE_AFTER)
        if not done:
            tasks.append(asyncio.create_task(ask(session, "mirror", MIRROR, query)))
            done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        winner, results = next(task.result() for task in tasks if task in done)
    good = [result for result in results if result["score"] > 0.3]
    return {"winner": winner, "results": sorted(good, key=lambda result: result["id"])}
