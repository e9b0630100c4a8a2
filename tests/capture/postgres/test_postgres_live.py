"""Ways to reach a real PostgreSQL, and settings that change what is live."""

import json

import pytest
from support.postgres import PASSWORD, USER, running_postgres

pytestmark = [pytest.mark.large, pytest.mark.xdist_group("postgres-live")]

# Its input is a driver and an address. It returns what the server sees of the connection.
CONNECTS = """
import asyncio
import importlib
import os

QUERY = "SELECT current_user::text, ssl, inet_client_addr() IS NULL FROM pg_stat_ssl "
QUERY += "WHERE pid = pg_backend_pid()"

async def with_asyncpg(asyncpg, url):
    return list(await (await asyncpg.connect(url)).fetchrow(QUERY))

def run(case):
    driver = importlib.import_module(case[0])
    url = case[1].replace("PASSWORD", os.environ["DB_PASSWORD"])
    try:
        if case[0] == "asyncpg":
            return asyncio.run(with_asyncpg(driver, url))
        cursor = driver.connect(url).cursor()
        cursor.execute(QUERY)
        return list(cursor.fetchone())
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""


@pytest.fixture(scope="module")
def server():
    with running_postgres() as server:
        server.sql("CREATE TABLE items AS SELECT n AS id, 'item ' || n AS name FROM generate_series(1, 3) n")
        server.sql("CREATE SCHEMA other; CREATE TABLE other.items AS SELECT 1 AS id, 'other item' AS name")
        server.sql("CREATE TABLE log (line text); CREATE ROLE postgres LOGIN SUPERUSER PASSWORD 'postgres'")
        yield server


def outputs(project, *args, **options):
    return {name: case["output"] for name, case in project.cases("replay", *args, **options).items()}


def cassettes(project):
    return "".join(path.read_text() for path in (project.root / "cassettes").rglob("*.yaml"))


def test_tls_unix_sockets_and_password_files_work_live(project, server, tmp_path):
    import trustme

    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    (tmp_path / "pgpass").write_text(f"elsewhere:*:*:*:wrong\n*:{server.port}:*:{USER}:{PASSWORD}\n")
    (tmp_path / "pgpass").chmod(0o600)
    url = f"postgresql://{USER}:PASSWORD@localhost:{server.port}/postgres"
    ways = {
        "plain": (f"{url}?sslmode=disable", [USER, False, False]),
        "verified": (f"{url}?sslmode=verify-full&sslrootcert={server.authority}", [USER, True, False]),
        "stranger": (
            f"{url}?sslmode=verify-ca&sslrootcert={tmp_path}/stranger.pem",
            "certificate verify failed",
        ),
        "unix": (
            f"postgresql://{USER}:PASSWORD@/postgres?host={server.folder}&port={server.port}",
            [USER, False, True],
        ),
        "file": (f"{url.replace(':PASSWORD', '')}?passfile={tmp_path}/pgpass", [USER, True, False]),
        "second-host": (url.replace("localhost", "127.0.0.1:1,localhost"), [USER, True, False]),
        "wrong": (url.replace("PASSWORD", "PASSWORD-2"), "password authentication failed"),
    }
    cases = {
        f"{driver}-{way}": (driver, *ways[way])
        for driver in ("psycopg", "psycopg2", "asyncpg")
        for way in ways
    }
    cases["bound"] = ("psycopg", f"{url}?sslmode=require&channel_binding=require", [USER, True, False])
    cases["unbound"] = ("psycopg", f"{url}?sslmode=disable&channel_binding=require", "channel binding")
    project.pipeline(CONNECTS, [{"id": name, "input": case[:2]} for name, case in cases.items()])
    project.evalkit("record", env={"DB_PASSWORD": PASSWORD})
    with server.stopped():
        seen = outputs(project)
    for name, (_, _, expected) in cases.items():
        assert expected in seen[name] if isinstance(expected, str) else seen[name] == expected, (
            name,
            seen[name],
        )
    assert PASSWORD not in cassettes(project)


def test_a_password_that_is_also_the_name_of_the_user_and_the_database(project, server):
    code = """
    import os, psycopg
    def run(_):
        return psycopg.connect(os.environ["DATABASE_URL"]).execute("SELECT current_user").fetchone()
    """
    project.pipeline(code, settings=f'[suites.s.engines]\ndb = "postgresql://{server.address}"')
    project.evalkit(
        "record", env={"DATABASE_URL": f"postgresql://postgres:postgres@{server.address}/postgres"}
    )
    assert outputs(project) == {"one": ["postgres"]}
    assert "\n  db:\n" in cassettes(project)


def test_a_named_column_and_a_key_with_quotes_are_redacted(project, server):
    code = f"""
    import os, psycopg2
    def run(_):
        cursor = psycopg2.connect("{server.url}").cursor()
        cursor.execute("SELECT id, name FROM items WHERE name <> %s ORDER BY id", [os.environ["API_KEY"]])
        return [row[0] for row in cursor]
    """
    project.pipeline(code, settings='secrets = ["name"]')
    project.evalkit("record", env={"API_KEY": "Zq83hT'nW5bLk\\20xVr7Yd"})
    assert outputs(project) == {"one": [1, 2, 3]}
    assert [text for text in ("item 1", "nW5bLk", PASSWORD) if text in cassettes(project)] == []


def test_an_allowed_address_stays_live_and_untouched(project, server):
    code = f"""
    import asyncio, io, asyncpg, psycopg, psycopg2
    URL = "{server.url}"
    async def count():
        return await (await asyncpg.connect(URL)).fetchval("SELECT count(*) FROM log")
    def run(_):
        db = psycopg2.connect(URL)
        db.cursor().copy_to(io.StringIO(), "items")
        is_own = type(db) is psycopg2.extensions.connection
        return [is_own, psycopg.connect(URL).pgconn.ssl_in_use, asyncio.run(count())]
    """
    server.sql("TRUNCATE log")
    project.pipeline(code, settings=f'allow = ["{server.address}"]')
    project.evalkit("record")
    server.sql("INSERT INTO log VALUES ('new')")
    assert outputs(project) == {"one": [True, True, 1]}
    assert "postgresql://" not in cassettes(project)


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_a_recorded_function_may_share_a_connection_with_the_program(project, server, driver):
    code = f"""
    import sqlalchemy
    engine = sqlalchemy.create_engine("{server.url.replace("postgresql", f"postgresql+{driver}")}")
    engine.connect().close()

    def hidden(number):
        return db.exec_driver_sql(f"SELECT name AS hidden FROM items WHERE id = {{number}}").scalar()

    def run(way):
        global db
        goes_on = way == "shared"
        with engine.connect() as db:
            return [hidden(1), goes_on and db.exec_driver_sql("SELECT 2").scalar(), hidden(3)]
    """
    cases = [{"id": "alone", "input": "alone"}, {"id": "shared", "input": "shared"}]
    project.pipeline(code, cases, 'functions = {"app.hidden" = {}}')
    project.evalkit("record")
    with server.stopped():
        replayed = project.cases("replay")
    assert [case["output"] for case in replayed.values()] == [
        ["item 1", False, "item 3"],
        ["item 1", 2, "item 3"],
    ]
    assert [case["findings"] for case in replayed.values()] == [[], []]
    assert "AS hidden" not in cassettes(project)


def test_record_missing_gives_the_server_the_settings_and_the_transaction_that_were_played(project, server):
    code = f"""
    import psycopg
    db = psycopg.connect("{server.url}")
    db.execute("SET search_path TO other, public")
    db.commit()
    def run(_):
        db.execute("INSERT INTO log VALUES ('played')")
        row = db.execute("SELECT 1").fetchone()
        db.commit()
        return row
    """
    project.pipeline(code)
    project.evalkit("record")
    server.sql("TRUNCATE log")
    project.edit("app.py", "SELECT 1", "SELECT name, (SELECT count(*) FROM log) FROM items")
    project.evalkit("record", "--missing")
    assert outputs(project) == {"one": ["other item", 1]}
    assert server.sql("TABLE log") == [("played",)]


def test_a_fault_is_a_connection_error_and_an_empty_database_is_an_outage(project, server):
    code = f"""
    import asyncio, asyncpg, psycopg, psycopg2
    URL = "{server.url}"
    QUERY = "SELECT count(*) FROM soon_gone"
    async def count():
        return await (await asyncpg.connect(URL)).fetchval(QUERY)
    ASKS = {{
        "psycopg": lambda: psycopg.connect(URL).execute(QUERY),
        "psycopg2": lambda: psycopg2.connect(URL).cursor().execute(QUERY),
        "asyncpg": lambda: asyncio.run(count()),
    }}
    def run(_):
        failed = []
        for name, ask in ASKS.items():
            try:
                ask()
            except (psycopg.OperationalError, psycopg2.OperationalError, OSError):
                failed.append(name)
            except (psycopg.Error, psycopg2.Error, asyncpg.PostgresError):
                pass
        return failed
    """
    server.sql("CREATE TABLE soon_gone ()")
    project.pipeline(code)
    project.evalkit("record")
    for fault in ("refused", "timeout", "500"):
        report = json.loads(project.evalkit("ablate", f"--fault={fault}", "--json").stdout)
        [engine] = report["suites"]["s"]["engines"]
        assert engine["faults"][fault]["changes"]["kept"]["after"] == 3
    before = cassettes(project)
    server.sql("DROP TABLE soon_gone")
    assert "old cassette kept" in project.evalkit("record", status=1).stdout
    assert cassettes(project) == before


def test_listen_is_refused(project, server):
    code = f"""
    import contextlib, psycopg
    def run(_):
        db = psycopg.connect("{server.url}")
        db.execute("SELECT 'now; listen here; ok'")
        with contextlib.suppress(Exception):
            db.execute("LISTEN news")
    """
    project.pipeline(code)
    done = project.evalkit("record", status=1)
    assert "evalkit cannot record LISTEN" in done.stdout
    project.edit("app.py", "LISTEN news", "SELECT 2")
    project.evalkit("record")


def test_a_web_application_opens_its_pools_in_its_lifespan(project, server):
    code = f"""
    import contextlib, asyncpg, fastapi, psycopg_pool
    URL = "{server.url}"
    @contextlib.asynccontextmanager
    async def lifespan(app):
        async with asyncpg.create_pool(URL, min_size=2) as first:
            async with psycopg_pool.AsyncConnectionPool(URL, open=False) as second:
                yield {{"first": first, "second": second}}
    app = fastapi.FastAPI(lifespan=lifespan)
    @app.get("/items")
    async def item(number: int, request: fastapi.Request):
        async with request.state.second.connection() as db:
            row = await (await db.execute("SELECT name FROM items WHERE id = %s", [number])).fetchone()
        return [*row, await request.state.first.fetchval("SELECT name FROM items WHERE id = $1", number)]
    """
    project.pipeline(code, [{"id": f"n{number}", "input": number} for number in (1, 2, 3)])
    project.write("evalkit.toml", '[suites.s]\ntarget = "app:app"\nroute = "GET /items?number={input}"\n')
    project.evalkit("record")
    with server.stopped():
        assert outputs(project, "--case=n3") == {"n3": ["item 3", "item 3"]}


def test_asyncpg_on_uvloop(project, server):
    code = f"""
    import asyncpg, uvloop
    async def name():
        async with asyncpg.create_pool("{server.url}", min_size=1) as pool:
            return await pool.fetchval("SELECT name FROM items WHERE id = $1", 2)
    def run(_):
        return uvloop.run(name())
    """
    project.pipeline(code)
    project.evalkit("record")
    assert outputs(project) == {"one": "item 2"}


def test_the_users_own_root_certificate_and_password_file_count(project, server, tmp_path):
    import trustme

    home = tmp_path / "user"
    (home / ".postgresql").mkdir(parents=True)
    trustme.CA().cert_pem.write_to_path(home / ".postgresql/root.crt")
    (home / ".pgpass").write_text(f"*:*:*:{USER}:{PASSWORD}\n")
    (home / ".pgpass").chmod(0o600)
    url = f"postgresql://{USER}@localhost:{server.port}/postgres?sslmode="
    cases = [{"id": mode, "input": ["psycopg", url + mode]} for mode in ("require", "disable", "Require")]
    cases[-1]["id"] = "misspelt"
    project.pipeline(CONNECTS, cases)
    project.evalkit("record", env={"HOME": str(home), "DB_PASSWORD": "unused-Qx81"})
    seen = outputs(project)
    assert "certificate verify failed" in seen["require"]
    assert seen["disable"] == [USER, False, False]
    assert "invalid sslmode" in seen["misspelt"]
    assert PASSWORD not in cassettes(project)


def test_a_process_that_ends_while_connecting_leaves_no_folder(project, server, tmp_path):
    code = f"""
    import os, psycopg2
    def leave(dsn):
        os.symlink(psycopg2.extensions.parse_dsn(dsn)["host"], "{tmp_path}/folder")
        os._exit(3)
    def run(_):
        psycopg2.connect("{server.url}", connection_factory=leave)
    """
    project.pipeline(code)
    project.evalkit("record", status=1, env={"TMPDIR": "/tmp"})
    assert not (tmp_path / "folder").readlink().exists()


def test_a_replay_forks_after_an_import_that_has_connected(project, server):
    code = f"""
    import os, psycopg, psycopg2
    connections = [driver.connect("{server.url}") for driver in (psycopg, psycopg2)]
    for db in connections:
        db.cursor().execute("SET search_path TO other")
    IMPORTED_BY = os.getpid()

    def run(number):
        rows = []
        for db in connections:
            cursor = db.cursor()
            cursor.execute("SELECT name, %s::int FROM items", [number])
            rows += cursor.fetchall()
            db.close()
        return [rows, os.getpid() != IMPORTED_BY or not os.getenv("MUST_FORK")]
    """
    project.pipeline(code, [{"id": f"n{number}", "input": number} for number in (1, 2, 3)])
    project.evalkit("record")
    replayed = project.cases("replay", "--jobs=1", env={"MUST_FORK": "1"})
    assert [case["findings"] for case in replayed.values()] == [[], [], []]
    assert [case["output"] for case in replayed.values()] == [
        [[["other item", number]] * 2, True] for number in (1, 2, 3)
    ]
