"""Each function without parameters is one case that calls with httpx under trio."""

import os
import uuid

import anyio
import httpx
import trio


async def get(name, wait=0):
    async with httpx.AsyncClient(verify=False, timeout=60) as client:
        return (await client.get(os.environ["URL"], params={"name": name, "wait": wait})).json()["name"]


def in_a_nursery():
    names = []

    async def ask(name):
        names.append([await get(name), uuid.uuid4().hex])

    async def main():
        async with trio.open_nursery() as nursery:
            for name in "abc":
                nursery.start_soon(ask, name)
        return sorted(names)

    return trio.run(main)


def with_a_deadline():
    async def main():
        with anyio.move_on_after(0.3):
            return await get("hung", 30)
        return await anyio.to_thread.run_sync(anyio.run, get, "thread")

    return anyio.run(main, backend="trio")


def polling():
    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(get, "a", 0.1)
            while nursery.child_tasks:
                await trio.sleep(0)
        return "done"

    return trio.run(main)
