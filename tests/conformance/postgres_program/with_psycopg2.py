import io

import psycopg2
import psycopg2.extras
import psycopg2.pool
from scenarios import CASTS, PARAMETERS, REFUSED, TYPES, URL, caught


def plain(rows):
    return [[bytes(cell) if isinstance(cell, memoryview) else cell for cell in row] for row in rows]


def types():
    with psycopg2.connect(URL) as db, db.cursor() as cursor:
        cursor.execute(TYPES)
        seen = [plain(cursor.fetchall())]
        cursor.execute("SELECT " + ", ".join(f"%s::{cast}" for cast in CASTS), PARAMETERS)
        seen.append(plain(cursor.fetchall()))
        cursor = db.cursor(cursor_factory=psycopg2.extras.RealDictCursor)
        cursor.execute("SELECT id, title FROM items ORDER BY id")
        return [
            *seen,
            cursor.fetchall(),
            cursor.description,
            cursor.description[0].table_oid,
            db.server_version,
        ]


def errors():
    db = psycopg2.connect(URL)
    cursor = db.cursor()
    seen = [
        caught(cursor.execute, "INSERT INTO items VALUES (%s, 'again')", [1]),
        db.get_transaction_status(),
    ]
    db.rollback()
    cursor.execute("DO $$ BEGIN RAISE NOTICE 'hello'; END $$; SET statement_timeout = 20")
    seen += [db.notices, caught(cursor.execute, "SELECT pg_sleep(5)")]
    db.close()
    return [*seen, caught(psycopg2.connect, REFUSED), caught(lambda: psycopg2.connect(URL, dbname="nowhere"))]


def batches():
    pool = psycopg2.pool.ThreadedConnectionPool(2, 2, URL, connection_factory=psycopg2.extras.DictConnection)
    db = pool.getconn()
    cursor = db.cursor()
    cursor.execute("CREATE TEMP TABLE t (n int, word text)")
    cursor.executemany("INSERT INTO t VALUES (%s, %s)", [(1, "a"), (2, "b")])
    psycopg2.extras.execute_values(cursor, "INSERT INTO t VALUES %s", [(3, "c"), (4, "d")])
    cursor.copy_from(io.StringIO("5\té\n6\t\\N\n"), "t", columns=("n", "word"))
    seen = [cursor.rowcount]
    text, data = io.StringIO(), io.BytesIO()
    cursor.copy_to(text, "t", sep=",")
    cursor.copy_expert("COPY t TO STDOUT WITH CSV HEADER", data)
    named = db.cursor("named")
    named.execute("SELECT n FROM t ORDER BY n")
    seen += [text.getvalue(), data.getvalue(), named.fetchmany(2), [row["n"] for row in named]]
    seen.append(caught(cursor.copy_from, io.StringIO("seven\n"), "t")[:2])
    pool.closeall()
    return seen
