"""What the three agents share: a tool that calls an engine, and the shape of an output."""

from typing import Any

import httpx
from config import KEEP, URL

MODEL, PROMPT = "gpt-4o-mini", "Answer briefly. Look things up first."
# One client for all cases: a new one spends 20 ms on certificates, which would swamp the rest.
client = httpx.Client(timeout=60)


def look_up(topic: str) -> str:
    """Find what is known about a topic."""
    hits = client.get(f"{URL}/item", params={"n": topic}).json()["results"]
    return "\n".join(hit["snippet"] for hit in hits)


def present(answer: str) -> dict[str, Any]:
    return {"answer": answer, "headline": " ".join(answer.split()[:KEEP])}
