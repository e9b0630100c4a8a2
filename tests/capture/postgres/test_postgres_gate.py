"""What the gate says about a program that uses PostgreSQL, with the server stopped."""

import json
import shutil
from pathlib import Path

import pytest
from support.postgres import PASSWORD, running_postgres
from support.project import Project

pytestmark = [pytest.mark.large, pytest.mark.xdist_group("postgres-gate")]

API_KEY = "Zq83hTnW5bLk20xVr7Yd"
TOKEN = "pL4m9Xw2Qe7Rt1Yu8Io3As6D"
SCHEMA = f"""
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE items (id int PRIMARY KEY, title text);
INSERT INTO items VALUES (1, 'one'), (2, 'two'), (3, 'three');
CREATE TABLE log (line text);
CREATE TABLE tokens AS SELECT 'ada' AS owner, '{TOKEN}' AS access_token;
"""

# A case → the edit to its code, and the verdict that this must get.
EDITS = {
    "statement": ("ORDER BY id DESC", "ORDER BY id ASC", "stale"),
    "parameter": ("title(1) and", "title(2) and", "stale"),
    "user": ('user="shop"', 'user="clerk"', "stale"),
    "database": ('dbname="postgres"', 'dbname="archive"', "stale"),
    "commit": ("    db.commit()\n    db.close()", "    db.close()", "changed"),
    "moved": ("for query in queries", "for query in reversed(queries)", "stale"),
    "elsewhere": ("first.execute(TITLE", "second.execute(TITLE", "stale"),
    "hook": ("configure=tune", "configure=None", "stale"),
    "drawn_again": ("for _ in range(1)", "for _ in range(2)", "stale"),
    "swapped_reads": ("map(title, [1, 2, 3]))", "map(title, [3, 1, 2]))", "same"),
    "threads": (
        "min_size=2, max_size=4",
        "min_size=3, max_size=4, check=psycopg_pool.ConnectionPool.check_connection",
        "same",
    ),
    "tasks": ("min_size=1, max_size=3", "min_size=3, max_size=3, statement_cache_size=0", "same"),
    "prepared": ("prepare_threshold=None", "prepare_threshold=0", "same"),
    "secrets": ("", "", "same"),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("postgres") / "project")
    code = (Path(__file__).with_name("programs") / "shop.py").read_text()
    project.pipeline(code, [{"id": name, "input": name} for name in EDITS])
    with running_postgres() as server:
        server.sql(SCHEMA)
        project.env = {"DATABASE_URL": server.url, "SHOP_API_KEY": API_KEY}
        project.engine = server.address
        project.evalkit("record", env=project.env)
    project.evalkit("accept")
    return project


@pytest.fixture
def shop(recorded, project):
    shutil.copytree(recorded.root, project.root, dirs_exist_ok=True)
    return project


@pytest.fixture(scope="module")
def edited(recorded, tmp_path_factory):
    project = Project(shutil.copytree(recorded.root, tmp_path_factory.mktemp("edited") / "project"))
    for old, new, _ in EDITS.values():
        project.edit("app.py", old, new)
    return project.cases("check", status=2)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gets_its_verdict(edited, name):
    assert edited[name]["verdict"] == EDITS[name][2], edited[name]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("statement", "ORDER BY id ASC"),
        ("parameter", "parameters"),
        ("user", "clerk"),
        ("database", "/archive"),
        ("hook", "enable_seqscan"),
    ],
)
def test_the_notes_say_what_changed(edited, name, shown):
    assert shown in json.dumps(edited[name]["findings"])


def test_cases_that_share_a_process_replay_as_they_do_alone(shop):
    shop.write("evalkit.toml", shop.read("evalkit.toml") + 'isolation = "worker"\n')
    assert {case["verdict"] for case in shop.cases("check", "--jobs=1").values()} == {"same"}


def test_no_secret_is_stored_and_the_replay_still_works_with_them(recorded, edited):
    stored = "".join(
        path.read_text() for path in recorded.root.rglob("*.*") if path.suffix in (".yaml", ".json")
    )
    assert [secret for secret in (PASSWORD, API_KEY, TOKEN) if secret in stored] == []
    assert edited["secrets"]["output"] == [True, "ada"]


def test_an_outage_does_not_replace_a_good_cassette(recorded, shop):
    before = shop.read("cassettes/s/user.yaml")
    shop.edit("app.py", "async_pool = loop.run_until_complete(create_pool())", "")
    shop.edit(
        "app.py",
        "    with psycopg.connect(URL, user",
        "    with suppress(Exception), psycopg.connect(URL, user",
    )
    shop.edit("app.py", "import os\n", "import os\nfrom contextlib import suppress\n")
    done = shop.evalkit("record", "--case=user", env=recorded.env, status=1)
    assert "refused" in done.stdout + done.stderr
    assert shop.read("cassettes/s/user.yaml") == before


def test_other_commands_cope(shop, git):
    assert "SELECT title FROM items WHERE id = $1" in shop.evalkit("show", "parameter").stdout
    assert "No problems" in shop.evalkit("lint").stdout
    assert "vcrpy holds only HTTP" in shop.evalkit("export", "--vcrpy=out").stderr
    git.commit()
    shop.edit("cassettes/s/parameter.yaml", '"one"', '"uno"')
    assert "uno" in shop.evalkit("diff").stdout
