"""The web application: uvicorn hybrid_search.app:app"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

import asyncpg
from fastapi import FastAPI, Query, Request
from redis.asyncio import Redis

from .ranking import search
from .settings import CACHE_URL, DATABASE_URL

CACHE_SECONDS = 300


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
    async with (
        asyncpg.create_pool(DATABASE_URL, min_size=2, max_size=8) as pool,
        Redis.from_url(CACHE_URL) as cache,
    ):
        yield {"pool": pool, "cache": cache}


app = FastAPI(lifespan=lifespan)


@app.get("/search")
async def cached_search(
    request: Request, q: Annotated[str, Query(min_length=1)], limit: Annotated[int, Query(ge=1, le=50)] = 10
) -> dict[str, Any]:
    key = f"search:{limit}:{q}"
    if cached := await request.state.cache.get(key):
        return json.loads(cached)
    answer = {"query": q, "results": await search(request.state.pool, q, limit)}
    await request.state.cache.set(key, json.dumps(answer), ex=CACHE_SECONDS)
    return answer
