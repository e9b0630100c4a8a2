"""The works with databases, and that of `label`. A database's floor is the live run, with no tool."""

import os
import shutil
import socket
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs, Program, copy, write
from benchmarks.measure import EVALKIT, Failed
from benchmarks.peer_works import check, project, replay
from benchmarks.work import Job, Work, at_most, within
from examples.databases import programs
from examples.databases.postgres import PROGRAMS, Postgres
from examples.databases.redis_server import PROGRAM, RedisServer

ITEMS = """
    CREATE TABLE items AS SELECT n AS id, 'The title of item ' || n AS title, n / 7.0 AS price,
        timestamptz '2020-01-01' + n * interval '1 minute' AS made, jsonb_build_object('shelf', n) AS tags
    FROM generate_series(0, {count}) AS n;
    CREATE INDEX ON items (id)
"""


def postgres(inputs: Inputs) -> Iterator[Work]:
    import psycopg

    if not PROGRAMS:
        raise Failed(f"PostgreSQL is missing. {programs.HOW_TO_INSTALL}")
    cases, statements, rows = map(inputs.sized, (20, 2000, 50_000))
    with Postgres(_kept_port(inputs, "postgres"), "shop", "kT9vQx27LmZp4Rw8") as server:
        with psycopg.connect(server.url) as db:
            db.execute(ITEMS.format(count=rows))

        def live(name: str, function: str, counts: list[int]) -> Path:
            program = Program(f"with_postgres:{function}", "", {"DATABASE_URL": server.url})
            return inputs.live(name, program, list(map(str, counts)))

        pooled = live(f"pool-{cases}", "one_by_one", [5] * cases)
        ours = replace(check(inputs.recorded(pooled)), bell=inputs.bell)
        target = at_most(len(os.sched_getaffinity(0)), ours.name, "imports", " imports")
        yield Work(f"{cases} cases, a psycopg pool", [ours, replay("live", pooled)], [target])
        many = live(f"statements-{statements}", "one_by_one", [statements])
        yield _check_and_record(inputs, f"one case of {statements:,} SQL statements", many)
        yield _check_and_record(
            inputs, f"one result of {rows:,} rows", live(f"rows-{rows}", "at_once", [rows])
        )


def redis(inputs: Inputs) -> Iterator[Work]:
    from redis import Redis

    if not PROGRAM:
        raise Failed(f"Redis is missing. {programs.HOW_TO_INSTALL}")
    count = inputs.sized(2000)
    with RedisServer(port=_kept_port(inputs, "redis")) as server:
        with Redis.from_url(server.url) as store:
            store.mset({f"document:{n}": f'{{"title": "Document {n}"}}' for n in range(count)})
        engine = f'store = {{url = "redis://127.0.0.1:{server.port}", cache = false}}\n'
        program = Program("with_redis:run", "", {"REDIS_URL": server.url}, engine)
        live = inputs.live(f"redis-{count}", program, [str(count)])
        yield _check_and_record(inputs, f"one case of {count:,} Redis commands, after a child process", live)


def label(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(500)
    live = project(inputs, "httpx", count)
    folder = inputs.once(f"labelled-{count}.evalkit", partial(copy, inputs.recorded(live)))
    command = [*EVALKIT, "label", "s", "--export", "sheet.csv"]
    export = Job("label --export", command, folder, reset=partial((folder / "sheet.csv").unlink, True))
    jobs = [export, check(folder, "check"), replay("floor", live)]
    yield Work(f"label, {count:,} cases × 5 engines", jobs, [within(1.5, export.name, "check", "`check`")])


def _check_and_record(inputs: Inputs, title: str, live: Path) -> Work:
    empty = inputs.once(f"{live.stem}-again.evalkit", partial(copy, live))
    forget = partial(shutil.rmtree, empty / "cassettes", ignore_errors=True)
    record = Job("record", [*EVALKIT, "record"], empty, reset=forget)
    return Work(title, [check(inputs.recorded(live), "check"), record, replay("live", live)])


def _kept_port(inputs: Inputs, server: str) -> int:
    """Cassettes hold the port, so kept inputs need the same one again."""

    def make(folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            write(folder / "port", free.getsockname()[1])

    return int((inputs.once(server, make) / "port").read_text())
