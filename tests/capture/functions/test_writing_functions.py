"""What one recorded function writes, another may read."""

import pytest
from support.postgres import running_postgres
from support.redis_server import RedisServer
from support.server import Server

from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.protocols import is_write

STORE = """
    import sqlite3, functools

    @functools.cache
    def database():
        connection = sqlite3.connect(":memory:")
        connection.execute("create table notes (text)")
        return connection

    def save(text):
        return database().execute("insert into notes values (?)", [text]).lastrowid

    def load():
        return [text for [text] in database().execute("select * from notes")]
"""


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("db.save_note", b"", True),
        ("db.Users.getOrCreate", b"", True),
        ("db.bulk_insert", b"", True),
        ("db.run", b'{"sql": "\\n UPDATE notes\\n SET text = 1"}', True),
        ("db.run", b'{"sql": "select last_update from notes"}', False),
        ("store.search", b'{"query": "delete a file"}', False),
        ("db.result_set", b"", False),
    ],
)
def test_a_write_is_known_by_its_name_or_its_sql(name, arguments, expected):
    assert is_write(Call("", Request.for_function(name, arguments), Response(body=b"1"))) is expected


@pytest.mark.large
def test_a_read_does_not_move_across_another_functions_write(project):
    code = "import db\ndef run(q):\n    db.save(q); notes = db.load()\n    return notes"
    project.pipeline(code, settings='functions = {"db.save" = {}, "db.load" = {}}')
    project.write("db.py", STORE)
    project.evalkit("record")
    project.evalkit("accept")

    for old, new, output in [
        ("db.save(q)", "db.save(q + '!')", ["q!"]),
        ("db.save(q + '!'); notes = db.load()", "notes = db.load(); db.save(q + '!')", []),
        ("notes = db.load(); db.save(q + '!')", "db.save(q + '!'); notes = db.load()", ["q!"]),
    ]:
        project.edit("app.py", old, new)
        assert project.cases("replay")["one"]["verdict"] == "stale"
        project.evalkit("record", "--missing")
        assert project.cases("replay")["one"]["output"] == output


SHOP = """
    import functools, json, os, pathlib, sqlite3, urllib.request
    URL = os.environ["URL"]
    ADD = "insert into notes values (?)"

    @functools.cache
    def database():
        connection = sqlite3.connect(":memory:")
        connection.execute("create table notes (text)")
        return connection

    def http(path, data=None):
        return urllib.request.urlopen(URL + path, data).read().decode()

    def remember(where, text):
        if where == "sqlite":
            return database().execute(ADD, [text]).lastrowid
        if where == "file":
            return pathlib.Path("notes.txt").write_text(text)
        if where == "log":
            return pathlib.Path("app.log").write_text(text)
        if where == "sqlite-read":
            return database().execute("select count(*) from notes").fetchall()
        return http("/search" if where == "search" else "/notes", text.encode())

    def notes(where):
        return [pathlib.Path("notes.txt").exists(), database().execute("select * from notes").fetchall()]

    class Documents:  # as a driver that evalkit does not know has it
        def insert_one(self, text):
            return 1

    def track(where, text):
        return Documents().insert_one(text)
"""
MOVER = """
    import shop
    def run(where):
        write = shop.track if where == "driver" else shop.remember
        read = shop.http if where == "direct" else shop.notes
        write(where, "tea"); found = read("/notes")
        return found
"""
SWAP = 'write(where, "tea"); found = read("/notes")', 'found = read("/notes"); write(where, "tea")'
NEUTRAL = "\n".join(f'functions."shop.{name}" = {{}}' for name in ("remember", "notes", "track"))


def verdicts(project, env):
    return {id: case["verdict"] for id, case in project.cases("check", status=2, env=env).items()}


def test_a_function_with_a_neutral_name_is_a_write_if_the_live_run_saw_one(project):
    writes, reads = ["sqlite", "file", "post", "direct", "driver"], ["sqlite-read", "log", "search"]
    project.pipeline(MOVER, [{"id": name, "input": name} for name in writes + reads], NEUTRAL)
    project.write("shop.py", SHOP)
    with Server({"*": lambda request: "fine"}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        project.evalkit("accept", env=env)
        project.edit("app.py", *SWAP)
        assert verdicts(project, env) == dict.fromkeys(writes, "stale") | dict.fromkeys(reads, "same")

        project.edit("app.py", *reversed(SWAP))
        project.edit("app.py", "tea", "coffee")
        project.evalkit("record", "--missing", "--case", "sqlite", env=env)
    assert project.cases("replay", "--case", "sqlite", env=env)["sqlite"]["output"] == [False, [["coffee"]]]


SERVERS = """
    import os, psycopg, redis

    def ask(server, words):
        if server == "redis":
            return str(redis.from_url(os.environ["REDIS_URL"]).execute_command(*words))
        with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
            return str(connection.execute(" ".join(words)).fetchall())

    def run(server, first, second):
        a = ask(server, first); b = ask(server, second)
        return a, b
"""


@pytest.mark.large
def test_a_write_to_redis_or_postgresql_is_seen_inside_a_function(project):
    count = ["select", "count(*) from notes"]
    inputs = {
        "redis-write": ("redis", ["INCR", "n"], ["EXISTS", "n"]),
        "redis-read": ("redis", ["EXISTS", "m"], ["EXISTS", "n"]),
        "sql-write": ("sql", ["insert", "into notes values (1) returning 1"], count),
        "sql-read": ("sql", ["select", "1"], count),
    }
    fields = "server", "first", "second"
    cases = [{"id": id, "input": dict(zip(fields, each, strict=True))} for id, each in inputs.items()]
    project.pipeline(SERVERS, cases, 'functions."app.ask" = {}')
    with running_postgres() as postgres, RedisServer() as redis:
        postgres.sql("create table notes (n int)")
        env = {"DATABASE_URL": postgres.url, "REDIS_URL": f"redis://127.0.0.1:{redis.port}"}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    project.edit(
        "app.py",
        "a = ask(server, first); b = ask(server, second)",
        "b = ask(server, second); a = ask(server, first)",
    )
    assert verdicts(project, env) == {id: "stale" if "write" in id else "same" for id in inputs}


IN_MEMORY = """
    import functools, operator
    NOTES, KNOWN, count, model = [], {}, 0, None

    class Driver:
        def insert_one(self, text):
            return 1

    class Index:
        def __init__(self):
            self.texts = []

        def learn(self, text):
            self.texts.append(text)
            return 1

    def _send(text):
        return Driver().insert_one(text)

    @functools.cache
    def _seeded():
        return Driver().insert_one("seed")

    def _model():
        global model
        if model is None:
            model = Driver().insert_one("seed")
        return model

    def listed(text):
        NOTES.append(text)
        return 1

    def counted(text):
        global count
        count += 1
        return count

    def helped(text):
        return _send(text)

    def memoised(text):
        if text not in KNOWN:
            KNOWN[text] = len(text)
        return KNOWN[text]

    def enrolled(text):
        if text not in KNOWN:
            KNOWN[text] = True
        return 1

    def named(text, key="first"):
        if key not in KNOWN:
            entry = {"name": text}
            KNOWN[key] = entry
        return KNOWN[key]

    def numbered(text):
        if text not in KNOWN:
            KNOWN[text] = len(KNOWN)
        return KNOWN[text]

    def _take():
        global count
        if count < 5:
            count += 1
        return count

    def taken(text):
        return _take()

    def memoised_by_key(text):
        key = text.lower()
        if key in KNOWN:
            return KNOWN[key]
        KNOWN[key] = length = len(text)
        return length

    def lazy(text):
        return _seeded() + _model()

    def local(text):
        found = []
        found.append(operator.add(text, "!"))
        return found

    def notes(path):
        return [NOTES, count]
"""


def test_a_function_is_a_write_if_it_changes_memory_or_a_helper_writes(project):
    writes = ["listed", "counted", "helped", "Index.learn", "enrolled", "named", "numbered", "taken"]
    reads = ["memoised", "memoised_by_key", "lazy", "local"]
    mover = """
        import shop
        def run(name):
            write = shop.Index().learn if "." in name else getattr(shop, name)
            write("tea"); shop.notes("/")
            return name
    """
    settings = "\n".join(f'functions."shop.{name}" = {{}}' for name in [*writes, *reads, "notes"])
    project.pipeline(mover, [{"id": name, "input": name} for name in writes + reads], settings)
    project.write("shop.py", IN_MEMORY)
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", 'write("tea"); shop.notes("/")', 'shop.notes("/"); write("tea")')
    assert verdicts(project, {}) == dict.fromkeys(writes, "stale") | dict.fromkeys(reads, "same")
