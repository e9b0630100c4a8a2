"""Calls the recorded functions of store.py. A case's input names the function to run."""

import store


async def run(name):
    return await globals()[name]()


async def values():
    found = store.describe("sencha")
    shown = {name: repr(value) for name, value in found.items() if name != "path"}
    return {"values": shown, "path": found["path"].parts, "lookup": store.Index("en").lookup(found["tea"])}


async def exception():
    try:
        return store.stock("assam")
    except store.SoldOutError as error:
        return {"sold_out": str(error)}


async def generator():
    return [repr(row) for row in store.rows(3)]


async def coroutine():
    return [await store.ask(engine, "tea") for engine in ("books", "news")]


async def pin():
    return store.route("tea")
