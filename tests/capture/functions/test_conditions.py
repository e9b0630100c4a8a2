"""A recorded call is stale once a file that it read has changed, or its client points elsewhere."""

import subprocess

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
        return [len(read(name)) for name in ("made.txt", "untracked.json", "ignored.json", "large.json")]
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
    project.write("large.json", "1" * 2**21)
    project.write(".gitignore", "ignored.json\n")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    project.write("untracked.json", "[]")
    project.evalkit("record")
    project.evalkit("accept")

    (project.root / "untracked.json").unlink()
    for file in [*NOT_READ, "ignored.json", "large.json"]:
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
