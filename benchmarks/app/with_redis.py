"""Reads documents from Redis, once it has run another program."""

import subprocess

import redis
from config import REDIS_URL

store = redis.Redis.from_url(REDIS_URL)


def run(count: str) -> int:
    subprocess.run(["true"], check=True)  # from here on, any local port may be a child's
    return sum(len(store.get(f"document:{n}")) for n in range(int(count)))
