"""Fills an empty database with documents."""

import json
from pathlib import Path

import asyncpg

from .embedding import DIMENSIONS, embed

SCHEMA = f"""
CREATE EXTENSION vector;
CREATE TABLE documents (
    id serial PRIMARY KEY,
    url text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    embedding vector({DIMENSIONS}) NOT NULL,
    words tsvector GENERATED ALWAYS AS (
        setweight(to_tsvector('english', title), 'A') || to_tsvector('english', body)
    ) STORED
);
CREATE INDEX ON documents USING gin (words);
"""
INSERT = "INSERT INTO documents (url, title, body, embedding) VALUES ($1, $2, $3, $4::real[]::vector)"


async def load(database_url: str, corpus: Path) -> None:
    """Create the table, and add each line of a JSON Lines file of id, title and text."""
    rows = []
    for line in corpus.read_text(encoding="utf-8").splitlines():
        document = json.loads(line)
        title, body = document["title"], document["text"]
        rows.append((f"https://library.example/{document['id']}", title, body, embed(f"{title} {body}")))
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute(SCHEMA)
        await connection.executemany(INSERT, rows)
    finally:
        await connection.close()
