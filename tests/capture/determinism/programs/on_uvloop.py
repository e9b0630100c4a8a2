"""A program that races two calls on uvloop, and then makes a third."""

import asyncio
import os

import httpx
import uvloop


async def search(query):
    async with httpx.AsyncClient(verify=False) as client:

        async def get(name, wait):
            response = await client.get(os.environ["URL"], params={"name": name, "wait": wait})
            return response.json()["name"]

        calls = [get("slow", 0.4), get("fast", 0)]
        names = [await call for call in asyncio.as_completed(calls)]
        await asyncio.sleep(0.01)
        names.append(await get(query, 0))
    return {"loop": type(asyncio.get_running_loop()).__module__, "names": names}


def run(query):
    return uvloop.run(search(query))
