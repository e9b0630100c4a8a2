"""A psycopg pool that the import opens keeps no replay from forking, and still does its work."""

import sys

import pytest
from support.postgres import running_postgres

pytestmark = [pytest.mark.large, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")]

APP = """
    import os
    from contextlib import ExitStack
    import psycopg_pool

    print("imported")
    pool = psycopg_pool.ConnectionPool(os.environ["DATABASE_URL"], min_size=1, max_size=3, open=True)

    def run(count):
        with ExitStack() as stack:  # a second connection comes from one of the pool's threads
            held = [stack.enter_context(pool.connection()) for _ in range(int(count))]
            rows = [db.execute("SELECT %s::int", [n]).fetchone()[0] for n, db in enumerate(held)]
        if count == "2":
            pool.close()
        return rows
"""


def test_cases_fork_from_one_import_and_the_pool_can_grow_and_close(project):
    project.pipeline(APP, [{"id": n, "input": n} for n in "123"])
    with running_postgres() as server:
        project.evalkit("record", env={"DATABASE_URL": server.url})
    project.evalkit("accept")
    checked = project.evalkit("check", "--jobs=1")
    assert checked.stderr.count("imported") == 1
    outputs = {name: case["output"] for name, case in project.cases("check").items()}
    assert outputs == {"1": [0], "2": [0, 1], "3": [0, 1, 2]}
