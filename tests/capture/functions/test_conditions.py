"""A recorded call is stale once a file that it read has changed, or its client points elsewhere."""

import hashlib
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.postgres import PASSWORD, running_postgres

ENGINES = """
    import functools, json, pathlib, tomllib, yaml
    from concurrent.futures import ThreadPoolExecutor

    def read(name):
        return (pathlib.Path(__file__).parent / name).read_text()

    SETTINGS = yaml.safe_load(read("settings.yaml"))
    UNUSED = read("unused.txt")

    @functools.cache
    def queries():
        return tomllib.loads(read("queries.toml"))

    def at_import():
        return SETTINGS["model"]

    def cached():
        return queries()["top"]

    async def computed(name):
        return read(f"prompts/{name}.txt")

    def threaded():
        with ThreadPoolExecutor() as pool:
            yield pool.submit(read, "thread.json").result()

    def raising():
        raise ValueError(read("error.md"))

    def batch(ids):
        return [{"id": id, "text": read("batch.txt")} for id in ids]

    def data():
        pathlib.Path("made.txt").write_text("made")
        return [len(read(name)) for name in ("made.txt", "untracked.json", "ignored.json")]
"""
APP = """
    import asyncio, engines
    engines.queries()

    def run(name):
        engines.read("unrelated.txt")
        try:
            if name == "computed":
                return asyncio.run(engines.computed("rank"))
            return list(getattr(engines, name)(*[[1, 2]] * (name == "batch")))
        except ValueError as error:
            return str(error)
"""
READ = {
    "at_import": "settings.yaml",
    "cached": "queries.toml",
    "computed": "prompts/rank.txt",
    "threaded": "thread.json",
    "raising": "error.md",
    "batch": "batch.txt",
}
NOT_READ = ["unused.txt", "unrelated.txt", "prompts/other.txt"]


def verdicts(project, status=0, env=None):
    return {id: case["verdict"] for id, case in project.cases("check", status=status, env=env).items()}


def git(project, *args):
    who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    subprocess.run(["git", *who, *args], cwd=project.root, check=True, capture_output=True)


@pytest.mark.large
def test_an_edit_of_a_file_that_the_function_read_is_stale(project):
    names = [*READ, "data"]
    settings = [f'functions."engines.{name}" = {{}}' for name in names if name != "batch"]
    settings.append('functions."engines.batch" = {batch = "ids"}')
    project.pipeline(APP, [{"id": name, "input": name} for name in names], "\n".join(settings))
    project.write("engines.py", ENGINES)
    for file in [*READ.values(), *NOT_READ, "ignored.json"]:
        project.write(file, 'top = "old"\n')
    project.write("settings.yaml", "model: old\npassword: hunter2\n")
    project.write(".gitignore", "ignored.json\n")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    project.write("untracked.json", "[]")
    project.evalkit("record")
    project.evalkit("accept")

    (project.root / "untracked.json").unlink()
    for file in [*NOT_READ, "ignored.json"]:
        project.write(file, "new")
    project.edit("settings.yaml", "hunter2", "another")
    for path in (project.root / file for file in READ.values()):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert verdicts(project) == dict.fromkeys(names, "same")

    for file in READ.values():
        project.edit(file, "old", "new")
    (project.root / "error.md").unlink()
    cases = project.cases("check", status=2)
    assert {id: case["verdict"] for id, case in cases.items()} == dict.fromkeys(READ, "stale") | {
        "data": "same"
    }
    assert all(f"it read {file}" in str(cases[name]) for name, file in READ.items())

    project.write("error.md", "new")
    project.evalkit("record", "--missing")
    assert verdicts(project, status=2) == dict.fromkeys(READ, "changed") | {"data": "same"}


TAKERS = """
    import os, pathlib, sqlite3, subprocess
    TABLE = {}
    OTHER = os.getenv("OTHER")
    DEPTH = os.environ["DEPTH"]

    class BaseSettings:
        def __init__(self):
            vars(self).update({name.lower()[4:]: value for name, value in os.environ.items()})

    class Settings(BaseSettings):
        model_config = dict(env_prefix="APP_")
        size: int = 1
        colour: str = ""

    settings = Settings()

    def cat(path): return subprocess.run(["cat", path], capture_output=True, text=True).stdout
    def variable(): return os.getenv("TOP_K")
    def variable_at_import(): return DEPTH
    def new_variable(): return os.environ.get("STYLE", "plain")
    def field(): return settings.size
    def env_file():
        import dotenv
        dotenv.load_dotenv(".env")
        return os.getenv("WIDTH")
    def machines():
        os.environ.setdefault("OWN", "1")
        return [bool(os.getenv(name)) for name in ("DB_HOST", "STORE", "SERVICE", "SHOP_API_KEY", "OWN")]

    def large(): return len(open("large.json").read())
    def binary(): return len(pathlib.Path("weights.bin").read_bytes())
    def database():
        with sqlite3.connect("rows.db") as rows:
            rows.execute("insert into t values (random())")
            return rows.execute("select count(*) from t").fetchall()
    def native(): return cat(pathlib.Path("data") / "index.faiss")
    def filled(): return TABLE
    def listed(): return sorted(os.listdir("prompts"))
    def optional():
        try:
            return open("extra.txt").read()
        except OSError:
            return ""
"""
GIVER = """
    import os, tempfile, engines
    text = open("table.txt").read()
    engines.TABLE["text"] = text

    def run(name):
        if name == "made":
            path = os.path.join(tempfile.gettempdir(), "question.txt")
            with open(path, "w") as file:
                file.write("old question")
            return engines.cat(path)
        if name == "argument":
            return engines.cat("scan.txt")
        return [getattr(engines, name)(), getattr(engines, name)()]
"""
TAKING = [
    *("variable", "variable_at_import", "new_variable", "field", "env_file", "machines"),
    *("large", "binary", "database", "native", "filled", "listed", "optional"),
]


@pytest.mark.large
@pytest.mark.parametrize("overlay", ["1", "0"])
def test_variables_and_any_kind_of_file_count(project, overlay):
    names = [*TAKING, "made", "argument"]
    settings = "\n".join(f'functions."engines.{name}" = {{}}' for name in [*TAKING, "cat"])
    project.pipeline(GIVER, [{"id": name, "input": name} for name in names], settings)
    project.write("engines.py", TAKERS)
    files = ["data/index.faiss", "table.txt", "scan.txt", "prompts/a.txt"]
    for file in files:
        project.write(file, "old")
    project.write("large.json", "old\n" * 2**19)
    project.write("weights.bin", "old\0")
    project.write(".env", "WIDTH=1\nUNREAD=1\n")
    project.write(".gitignore", ".env\n*.bak\n")
    with closing(sqlite3.connect(project.root / "rows.db")) as database:
        database.execute("create table t (n)")
    git(project, "init")
    git(project, "add", ".")
    same = {"EVALKIT_OVERLAY": overlay, "TOP_K": "5", "DEPTH": "2", "APP_SIZE": "3"}
    own = {"DB_HOST": "db", "STORE": "/srv/a", "SERVICE": "http://a", "SHOP_API_KEY": "sk-4fT9xQ2mZ7pL0vB8"}
    project.evalkit("record", env=same | own)
    project.evalkit("accept", env=same | own)
    assert 'Variable-Digests: {"OWN": "unset"}' in project.read("cassettes/s/machines.yaml")

    project.edit(".env", "UNREAD=1", "UNREAD=2")
    project.write("prompts/a.bak", "")
    (project.root / "large.json").write_bytes(b"old\r\n" * 2**19)
    weights = hashlib.sha256(b"old\0").hexdigest()
    project.write(
        "weights.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{weights}\nsize 4\n"
    )
    there = {"DB_HOST": "other", "STORE": "/srv/b", "OTHER": "1", "APP_COLOUR": "red", "SIZE": "9"}
    assert verdicts(project, env=same | there) == dict.fromkeys(names, "same")

    for file in [*files[:-1], "large.json", "weights.bin", "prompts/b.txt", "extra.txt"]:
        project.write(file, "new" * (2**19 if file == "large.json" else 1))
    project.edit(".env", "WIDTH=1", "WIDTH=2")
    project.edit("app.py", "old question", "new question")
    with closing(sqlite3.connect(project.root / "rows.db")) as database:
        database.execute("create table more (n)")
    env = {"EVALKIT_OVERLAY": overlay, "DEPTH": "3", "STYLE": "bold", "APP_SIZE": "4"}
    cases = project.cases("check", status=2, env=env)
    assert {id: case["verdict"] for id, case in cases.items()} == dict.fromkeys(names, "stale") | {
        "machines": "same"
    }
    assert "it reads the variable TOP_K, which is not set here" in str(cases["variable"])


CLIENTS = """
    import os, httpx, redis, sqlalchemy
    from sqlalchemy.orm import Session

    def ask(client):
        return 1

    PAIRS = {
        "host": [httpx.Client(base_url=url, verify=False) for url in ("http://a.example", "http://b.example")],
        "database": [redis.Redis("cache.example", db=number) for number in (0, 3)],
        "variable": [redis.Redis.from_url(os.environ[name]) for name in ("MAIN_URL", "COPY_URL")],
        "default": [redis.from_url(os.getenv("OTHER_URL", "redis://c.example")), redis.Redis("d.example")],
        "session": [Session(sqlalchemy.create_engine(url)) for url in ("sqlite:///a.db", "sqlite:///b.db")],
    }

    def run(name):
        return ask(PAIRS[name][0])
"""


@pytest.mark.large
def test_a_client_that_points_elsewhere_is_stale_but_not_on_another_machine(project):
    names = ["host", "database", "variable", "default", "session"]
    project.pipeline(CLIENTS, [{"id": name, "input": name} for name in names], 'functions."app.ask" = {}')
    here = {"MAIN_URL": f"redis://:{PASSWORD}@main.example:7001", "COPY_URL": "redis://main.example:7002"}
    there = {
        "MAIN_URL": "redis://ci.example",
        "COPY_URL": "redis://ci.example:1",
        "OTHER_URL": "redis://ci:2/3",
    }
    project.evalkit("record", env=here)
    project.evalkit("accept", env=here)
    assert PASSWORD not in project.read("cassettes/s/variable.yaml")
    assert verdicts(project, env=there) == dict.fromkeys(names, "same")

    project.edit("app.py", "[0])", "[1])")
    assert verdicts(project, status=2, env=here) == dict.fromkeys(names, "stale")


CONNECTIONS = """
    import os, asyncpg, psycopg, psycopg2

    def ask(connection):
        return 1

    async def connect(driver, database):
        url = f"{os.environ['SERVER_URL']}/{database}"
        if driver == "pool":
            return await asyncpg.create_pool(url, min_size=0)
        return await asyncpg.connect(url) if driver == "asyncpg" else globals()[driver].connect(url)

    async def run(driver):
        connections = [await connect(driver, database) for database in ("postgres", "template1")]
        return ask(connections[0])
"""


@pytest.mark.large
def test_a_connection_to_another_database_is_stale(project):
    names = ["pool", "asyncpg", "psycopg", "psycopg2"]
    project.pipeline(CONNECTIONS, [{"id": name, "input": name} for name in names], 'functions."app.ask" = {}')
    with running_postgres() as server:
        env = {"SERVER_URL": server.url.rpartition("/")[0]}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    assert verdicts(project, env=env) == dict.fromkeys(names, "same")

    project.edit("app.py", "[0]", "[1]")
    assert verdicts(project, status=2, env=env) == dict.fromkeys(names, "stale")


LIBRARY = """
    import os
    SIZE = os.getenv("LIB_SIZE")

    def encode():
        return [SIZE, os.getenv("LIB_MODE"), os.getenv("LIB_STYLE"), os.getenv("LIB_THREADS")]
"""
USES_LIBRARY = """
    import os, sys
    sys.path.append(os.environ["LIBRARY_PATH"])
    os.environ["LIB_STYLE"] = "plain"
    import library

    def embed():
        return library.encode()

    def run(q):
        os.getenv("OTHER")
        return embed()
"""


def test_a_variable_that_the_project_sets_for_a_library_counts(project, tmp_path):
    project.pipeline(USES_LIBRARY, settings='functions."app.embed" = {}\nenv = {LIB_SIZE = "1", OTHER = "a"}')
    library = type(project)(tmp_path / "site-packages")
    library.write("library.py", LIBRARY)
    env = {"LIBRARY_PATH": str(library.root)}
    project.evalkit("record", env=env | {"LIB_THREADS": "8"})
    project.evalkit("accept", env=env)
    project.edit("evalkit.toml", '"a"', '"b"')
    assert verdicts(project, env=env | {"LIB_THREADS": "2"}) == {"one": "same"}

    for file, old, new in [
        ("evalkit.toml", 'LIB_SIZE = "1"', 'LIB_SIZE = "2"'),
        ("evalkit.toml", "OTHER", 'LIB_MODE = "fast", OTHER'),
        ("app.py", '"plain"', '"bold"'),
        ("app.py", "import library", 'import library; os.environ.update(LIB_MODE="fast")'),
    ]:
        project.edit(file, old, new)
        assert verdicts(project, status=2, env=env) == {"one": "stale"}
        project.edit(file, new, old)
