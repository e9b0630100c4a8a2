"""A FastAPI service whose lifespan opens a client and asks for a corpus in the background."""

import asyncio
import os
from contextlib import asynccontextmanager

import httpx
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse


@asynccontextmanager
async def lifespan(app):
    async with httpx.AsyncClient(base_url=os.environ["URL"]) as client:
        corpus = asyncio.create_task(client.get("/corpus"))  # still under way when the start-up ends
        yield {"client": client, "corpus": corpus, "loop": asyncio.get_running_loop(), "seen": []}
        await client.get("/goodbye")


app = FastAPI(lifespan=lifespan)


@app.get("/items/{name}")
async def item(request: Request, name: str, q: str = ""):
    state = request.state
    assert state.loop is asyncio.get_running_loop()
    state.seen.append(name)
    if name == "gone":
        raise HTTPException(410, "it is gone")
    if name == "broken":
        raise KeyError("no such shelf")
    if name == "stream":
        return StreamingResponse(iter(["data: 1\n\n", "data: 2\n\n"]), media_type="text/event-stream")
    found = (await state.client.get("/search", params={"q": q})).json()
    return {"seen": state.seen, "found": found, "corpus": (await state.corpus).json()}
