"""What a result shows of a document."""

from asyncpg import Pool

BY_IDS = "SELECT id, url, title FROM documents WHERE id = ANY($1)"


async def fetch_documents(pool: Pool, ids: list[int]) -> dict[int, dict[str, str]]:
    rows = await pool.fetch(BY_IDS, ids)
    return {row["id"]: {"url": row["url"], "title": row["title"]} for row in rows}
