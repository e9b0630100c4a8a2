"""Reads a shop's items through a pool that the import opens."""

import os

import psycopg_pool
from config import BELL, DATABASE_URL

os.listdir(BELL)
pool = psycopg_pool.ConnectionPool(DATABASE_URL, min_size=1, open=True)


def one_by_one(count: str) -> int:
    with pool.connection() as db:
        rows = [db.execute("SELECT * FROM items WHERE id = %s", [n]).fetchone() for n in range(int(count))]
    return sum(len(row[1]) for row in rows)


def at_once(count: str) -> int:
    with pool.connection() as db:
        rows = db.execute("SELECT * FROM items WHERE id < %s ORDER BY id", [int(count)]).fetchall()
    return sum(len(row[1]) for row in rows)
