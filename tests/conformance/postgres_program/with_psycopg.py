import asyncio
import threading

import psycopg
import psycopg_pool
from scenarios import CASTS, KEY, PARAMETERS, REFUSED, TYPES, URL, caught, caught_async

SELECT_PARAMETERS = "SELECT " + ", ".join(f"%s::{cast}" for cast in CASTS)


def types():
    with psycopg.connect(URL) as db:
        described = db.execute("SELECT id, title FROM items ORDER BY id")
        return [
            db.execute(TYPES).fetchall(),
            db.execute(TYPES, binary=True).fetchall(),
            db.execute(SELECT_PARAMETERS, PARAMETERS).fetchall(),
            db.execute("SELECT %s", [KEY]).fetchall(),
            (described.description, described.rowcount, described.statusmessage),
            (db.info.host, db.info.port, db.info.user, db.info.dbname, db.info.server_version),
        ]


def errors():
    notices = []
    with psycopg.connect(URL) as db:
        db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        db.execute("DO $$ BEGIN RAISE NOTICE 'hello'; END $$")
        seen = [caught(db.execute, "INSERT INTO items VALUES (%s, 'again')", [1])]
        seen += [db.info.transaction_status, caught(db.execute, "SELECT 1")]
        db.rollback()
        db.execute("SET statement_timeout = 20")
        seen.append(caught(db.execute, "SELECT pg_sleep(5)"))
        db.rollback()
        seen += [caught(db.execute, "SELEC 1"), db.rollback(), notices]
        seen += [caught(db.execute, "SELECT pg_terminate_backend(pg_backend_pid())"), db.closed]
    return seen


def refusals():
    wrong = psycopg.conninfo.make_conninfo(URL, dbname="nowhere")
    return [caught(psycopg.connect, REFUSED), caught(psycopg.connect, wrong)]


def transactions():
    with psycopg.connect(URL, autocommit=True) as db:
        db.execute("CREATE TEMP TABLE t (n int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED)")
        with db.transaction():
            db.execute("INSERT INTO t VALUES (1)")
            with db.transaction(force_rollback=True):
                db.execute("INSERT INTO t VALUES (2)")
        counts = [db.execute("SELECT count(*) + %s FROM t", [n]).fetchone() for n in range(8)]  # it prepares
        cursor = db.execute("SELECT 1; SELECT 2")
        return [
            counts,
            caught(db.execute, "INSERT INTO t VALUES (%s)", [1]),
            cursor.nextset(),
            cursor.fetchall(),
        ]


def batches():
    with psycopg.connect(URL) as db, db.cursor() as cursor:
        db.execute("CREATE TEMP TABLE t (n int PRIMARY KEY, word text)")
        cursor.executemany("INSERT INTO t VALUES (%s, %s)", [(n, f"w{n}") for n in range(7)])
        seen = [cursor.rowcount]
        with cursor.copy("COPY t FROM STDIN") as copy:
            copy.write_row((20, "tab\there"))
        for form in ("text", "binary"):
            with cursor.copy(f"COPY t TO STDOUT (FORMAT {form})") as copy:
                seen.append([bytes(piece) for piece in copy])
        with db.cursor("named") as named:
            named.execute("SELECT n FROM t WHERE n > %s ORDER BY n", [1])
            seen += [named.fetchmany(2), named.fetchall()]
        with db.pipeline():
            first, second = db.execute("SELECT 1"), db.execute("SELECT %s::text", ["two"])
            seen += [first.fetchall(), second.fetchall()]
        seen.append(len(db.execute("SELECT repeat('x', 400000)").fetchone()[0]))
        seen.append(caught(cursor.executemany, "INSERT INTO t VALUES (%s)", [(30,), (1,), (31,)]))
        db.rollback()
        seen.append(list(cursor.stream("SELECT id FROM items ORDER BY id")))
    return seen


def cancelled():
    with psycopg.connect(URL, autocommit=True) as db:
        threading.Timer(0.3, db.cancel).start()
        return [caught(db.execute, "SELECT pg_sleep(30)"), db.execute("SELECT 1").fetchall()]


def vectors():
    from pgvector import Vector
    from pgvector.psycopg import register_vector

    with (
        psycopg_pool.ConnectionPool(
            URL, min_size=2, configure=lambda db: (register_vector(db), db.commit())
        ) as pool,
        pool.connection() as db,
    ):
        query = "SELECT id, embedding FROM vectors ORDER BY embedding <-> %s LIMIT 2"
        return [db.execute(query, [Vector([0.1, 0, 1])], binary=each).fetchall() for each in (False, True)]


async def asynchronous():
    async def title(number):
        async with pool.connection() as db:
            return await (await db.execute("SELECT title FROM items WHERE id = %s", [number])).fetchone()

    check = psycopg_pool.AsyncConnectionPool.check_connection
    async with psycopg_pool.AsyncConnectionPool(URL, min_size=1, max_size=3, check=check, open=False) as pool:
        seen = await asyncio.gather(*map(title, (1, 2, 3, 1)))
    async with await psycopg.AsyncConnection.connect(URL, autocommit=True) as db:
        seen.append(await (await db.execute(TYPES)).fetchall())
        seen.append(await caught_async(asyncio.wait_for(db.execute("SELECT pg_sleep(30)"), 0.3)))
        seen.append(await caught_async(db.execute("SELECT 1 / 0")))
    return [*seen, await caught_async(psycopg.AsyncConnection.connect(REFUSED))]
