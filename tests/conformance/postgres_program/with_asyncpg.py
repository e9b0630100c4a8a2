import asyncio
import io

import asyncpg
from scenarios import CASTS, KEY, PARAMETERS, REFUSED, TYPES, URL, caught_async


async def types():
    db = await asyncpg.connect(URL)
    query = "SELECT " + ", ".join(f"${number}::{cast}" for number, cast in enumerate(CASTS, 1))
    prepared = await db.prepare("SELECT id, title FROM items WHERE id > $1 ORDER BY id")
    seen = [
        await db.fetch(TYPES),
        await db.fetchrow(query, *PARAMETERS),
        await db.fetchval("SELECT $1::uuid", KEY),
    ]
    seen += [await prepared.fetch(1), await prepared.fetchrow(0), prepared.get_attributes()]
    seen.append(db.get_server_version())
    await db.close()
    return seen


async def errors():
    db = await asyncpg.connect(URL, statement_cache_size=0)
    seen = [await caught_async(db.execute("INSERT INTO items VALUES ($1, 'again')", 1))]
    seen.append(await caught_async(db.fetch("SELECT * FROM nothing")))
    seen.append(await caught_async(db.fetch("SELECT pg_sleep(30)", timeout=0.3)))
    await db.execute("SET statement_timeout = 20")
    seen.append(await caught_async(db.fetch("SELECT pg_sleep(5)")))
    await db.execute("RESET statement_timeout")
    seen.append(await caught_async(db.fetch("SELECT pg_terminate_backend(pg_backend_pid())")))
    seen.append(await caught_async(asyncpg.connect(REFUSED)))
    return [*seen, await caught_async(asyncpg.connect(URL, database="nowhere"))]


async def batches():
    db = await asyncpg.connect(URL)
    await db.execute("CREATE TEMP TABLE t (n int PRIMARY KEY, word text)")
    await db.executemany("INSERT INTO t VALUES ($1, $2)", [(n, f"w{n}") for n in range(5)])
    seen = [await caught_async(db.executemany("INSERT INTO t VALUES ($1)", [(30,), (1,), (31,)]))]
    seen.append(await db.copy_records_to_table("t", records=[(10, "ten"), (11, None)]))
    async with db.transaction():
        inner = db.transaction()
        await inner.start()
        await db.execute("DELETE FROM t")
        await inner.rollback()
        seen.append([row["n"] async for row in db.cursor("SELECT n FROM t ORDER BY n", prefetch=3)])
        cursor = await db.cursor("SELECT n FROM t WHERE n > $1 ORDER BY n", 0)
        seen += [await cursor.forward(2), await cursor.fetch(2)]
    copied = io.BytesIO()
    await db.copy_from_query("SELECT * FROM t ORDER BY n", output=copied, format="csv")
    await db.close()
    return [*seen, copied.getvalue()]


async def vectors():
    from pgvector import HalfVector
    from pgvector.asyncpg import register_vector

    query = "SELECT id, embedding, $2::halfvec FROM vectors ORDER BY embedding <-> $1 LIMIT 2"
    async with asyncpg.create_pool(URL, min_size=1, max_size=3, init=register_vector) as pool:
        return await asyncio.gather(*(pool.fetch(query, [0.1, n, 1], HalfVector([0.1])) for n in range(5)))
