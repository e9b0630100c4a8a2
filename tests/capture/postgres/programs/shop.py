"""A program with pools that are made at import. Its input names the function to run."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import psycopg
import psycopg2
import psycopg_pool

URL = os.environ["DATABASE_URL"]
TITLE = "SELECT title FROM items WHERE id = %s"


def configure(db):
    db.execute("SET search_path TO public")
    db.commit()


def tune(db):
    db.execute("SET enable_seqscan TO off")
    db.commit()


pool = psycopg_pool.ConnectionPool(URL, min_size=2, max_size=4, configure=configure, open=True)
loop = asyncio.new_event_loop()


async def create_pool():
    return await asyncpg.create_pool(URL, min_size=1, max_size=3)


async_pool = loop.run_until_complete(create_pool())


def title(number):
    with pool.connection() as db:
        return db.execute(TITLE, [number]).fetchone()


def statement():
    return loop.run_until_complete(async_pool.fetchval("SELECT title FROM items ORDER BY id DESC"))


def parameter():
    return title(1) and "done"


def user():
    with psycopg.connect(URL, user="shop") as db:
        return db.execute(TITLE, [1]).fetchone()


def database():
    psycopg2.connect(URL, dbname="postgres").cursor().execute("SELECT 1")


def commit():
    db = psycopg2.connect(URL)
    db.cursor().execute("INSERT INTO log VALUES ('a')")
    db.commit()
    db.close()


def moved():
    with psycopg.connect(URL, autocommit=True) as db:
        queries = [
            "SELECT count(*) FROM log",
            "WITH new AS (INSERT INTO log VALUES ('b') RETURNING 1) TABLE new",
        ]
        return sorted(db.execute(query).fetchone() for query in queries)


def elsewhere():
    with psycopg.connect(URL, autocommit=True) as first, psycopg.connect(URL, autocommit=True) as second:
        first.execute("SET search_path TO public")
        return first.execute(TITLE, [1]).fetchone(), second.closed


def hook():
    with psycopg_pool.ConnectionPool(URL, min_size=1, configure=tune) as own, own.connection() as db:
        return db.execute(TITLE, [1]).fetchone()


def drawn_again():
    with pool.connection() as db:
        return all(db.execute("SELECT random() < 2").fetchone() for _ in range(1))


def swapped_reads():
    return sorted(map(title, [1, 2, 3]))


def threads():
    with ThreadPoolExecutor(4) as workers:
        return list(workers.map(title, [1, 2, 3] * 3))


def tasks():
    async def fetch_all():
        query = "SELECT 'calm'::mood, title FROM items WHERE id = $1"
        return await asyncio.gather(*(async_pool.fetchrow(query, number) for number in [1, 2, 3] * 2))

    return list(map(tuple, loop.run_until_complete(fetch_all())))


def prepared():
    with psycopg.connect(URL, prepare_threshold=None) as db:
        rows = [db.execute(TITLE, [number]).fetchone() for number in (1, 2, 3)]
        db.rollback()
        return rows


def secrets():
    async def look_up():
        key = os.environ["SHOP_API_KEY"]
        echoed = await async_pool.fetchval("SELECT ARRAY[$1::text]", key)
        await async_pool.copy_records_to_table("log", records=[(key,)])
        token = await async_pool.fetchval("SELECT access_token FROM tokens")
        owner = await async_pool.fetchval("SELECT owner FROM tokens WHERE access_token = $1", token)
        return [echoed == [key], owner]

    db = psycopg2.connect(URL)
    db.cursor().execute("SELECT %s", [os.environ["SHOP_API_KEY"]])
    return loop.run_until_complete(look_up())


def run(name):
    return globals()[name]()
