"""Each PostgreSQL driver's scenarios run without evalkit, recording, and replaying with the server stopped.

The program must see the same all three times.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.postgres import PASSWORD, running_postgres
from support.project import Project

pytestmark = pytest.mark.xdist_group("conformance-postgres")

PROGRAM = Path(__file__).with_name("postgres_program")
SCENARIOS = {
    "psycopg": "types errors refusals transactions batches cancelled vectors asynchronous",
    "psycopg2": "types errors batches",
    "asyncpg": "types errors batches vectors",
    "sqlalchemy": "psycopg psycopg2 psycopg_async asyncpg",
}
NAMES = [f"{driver}.{name}" for driver, names in SCENARIOS.items() for name in names.split()]
SCHEMA = """
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE items (id int PRIMARY KEY, title varchar(20));
INSERT INTO items VALUES (1, 'one'), (2, 'two'), (3, 'three');
CREATE TABLE vectors (id int, embedding vector(3));
INSERT INTO vectors VALUES (1, '[0.1, 0.2, 0.3]'), (2, '[1, 0, 1]'), (3, '[5, 5, 5]');
"""
# The live run leaves what it saw outside the project, since a replay's output cannot speak for it.
TARGET = """
import json
import os

import scenarios

def run(names):
    seen = scenarios.run_all(names)
    if os.path.isdir(FOLDER):
        with open(os.path.join(FOLDER, "seen.json"), "x") as file:
            json.dump(seen, file)
        os.rename(FOLDER, FOLDER + "-done")
    return seen
"""


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    folder = tmp_path_factory.mktemp("postgres")
    project = Project(shutil.copytree(PROGRAM, folder / "project"))
    (folder / "live").mkdir()
    project.pipeline(f"FOLDER = {str(folder / 'live')!r}\n{TARGET}", [{"id": "all", "input": NAMES}])
    with running_postgres() as server:
        server.add_pgvector()
        server.sql(SCHEMA)
        env = {"DATABASE_URL": server.url}
        command = [sys.executable, "scenarios.py", *NAMES]
        plain = subprocess.run(
            command, cwd=project.root, env=os.environ | env, capture_output=True, text=True
        )
        assert plain.returncode == 0, plain.stderr
        project.evalkit("record", env=env)
    return {
        "plain": json.loads(plain.stdout),
        "live": json.loads((folder / "live-done" / "seen.json").read_text()),
        "case": project.cases("replay")["all"],
        "cassette": project.read("cassettes/s/all.yaml"),
    }


@pytest.mark.parametrize("name", NAMES)
def test_the_program_sees_the_same_three_ways(ways, name):
    plain = ways["plain"][name]
    assert isinstance(plain, list), plain
    assert ways["live"][name] == plain
    assert ways["case"]["output"][name] == plain


def test_the_replay_has_no_notes(ways):
    assert ways["case"]["findings"] == []


def test_the_cassette_is_readable_where_the_driver_speaks_binary(ways):
    cassette = ways["cassette"]
    assert (
        """"parameters": [7, "it's", "0.00012", "2021-03-04", {"bytes": "\\u0000\\u0001"}, [1, 2], null]"""
        in cassette
    )
    assert re.search(
        r'(?m)^ +\{"id": 1, "embedding": \{"vector": \[0.1, 0.2, 0.3\]\}, "halfvec": .*\},$', cassette
    )
    assert '"e": "-12345.0670", "f": true, "g": "naïve 日本"' in cassette


def test_the_cassette_has_no_password_and_no_name_that_a_driver_made_up(ways):
    assert not re.search(f"{PASSWORD}|SCRAM|__asyncpg_|DEALLOCATE", ways["cassette"])


def test_the_queries_of_drivers_and_of_pgvector_count_as_no_change_to_a_connection(ways):
    assert '"setup":' not in ways["cassette"]
