"""Find candidates by words and by vectors at once, fuse the two lists, and fetch the best documents."""

import asyncio
from collections import defaultdict
from typing import Any

from asyncpg import Pool

from .documents import fetch_documents
from .embedding import embed

WEIGHTS = {"words": 1.0, "vectors": 0.7}
RANK_OFFSET = 10  # the larger, the less a first place counts for against agreement between the lists
CANDIDATES = 10  # in each list

BY_WORDS = """
SELECT id FROM documents, websearch_to_tsquery('english', $1) AS query
WHERE words @@ query ORDER BY ts_rank(words, query) DESC, id LIMIT $2
"""
BY_VECTORS = "SELECT id FROM documents ORDER BY embedding <=> $1::text::vector, id LIMIT $2"


async def search(pool: Pool, query: str, limit: int) -> list[dict[str, Any]]:
    by_words, by_vectors = await asyncio.gather(
        pool.fetch(BY_WORDS, " or ".join(query.split()), CANDIDATES),
        pool.fetch(BY_VECTORS, str(embed(query)), CANDIDATES),
    )
    scores = fuse({"words": [row["id"] for row in by_words], "vectors": [row["id"] for row in by_vectors]})
    best = sorted(scores, key=lambda id: (-scores[id], id))[:limit]
    documents = await fetch_documents(pool, best)
    return [{**documents[id], "score": round(scores[id], 4)} for id in best]


def fuse(rankings: dict[str, list[int]]) -> dict[int, float]:
    """Score each document by weighted reciprocal rank."""
    scores: dict[int, float] = defaultdict(float)
    for name, ids in rankings.items():
        for rank, id in enumerate(ids, 1):
            scores[id] += WEIGHTS[name] / (RANK_OFFSET + rank)
    return scores
