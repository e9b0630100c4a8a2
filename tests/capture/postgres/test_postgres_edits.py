"""The verdicts of edits to a small program on PostgreSQL. test_postgres_gate.py has many more, with pools."""

from support.postgres import running_postgres

PROGRAM = """
    import os
    from contextlib import closing

    import psycopg2

    def run(name):
        options = {"dsn": os.environ["DATABASE_URL"]}
        if name == "password":
            options.update()
        with closing(psycopg2.connect(**options)) as db:
            cursor = db.cursor()
            if name == "statement":
                cursor.execute("SELECT id FROM items ORDER BY id DESC")
            elif name == "parameter":
                cursor.execute("SELECT id FROM items WHERE id > %s", [1])
            elif name == "commit":
                cursor.execute("INSERT INTO items VALUES (0) RETURNING id")
                db.commit()
            else:
                cursor.execute("SELECT 7")
            return cursor.fetchall()
"""

# A case → the edit to its code, and the verdict that this must get.
EDITS = {
    "statement": ("id DESC", "id ASC", "stale"),
    "parameter": ("[1]", "[2]", "stale"),
    "commit": ("db.commit()", "pass", "changed"),
    "password": ("update()", "update(password='')", "stale"),
    "unedited": ("", "", "same"),
}


def test_each_edit_gets_its_verdict_with_the_server_stopped(project):
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in EDITS])
    with running_postgres() as server:
        server.sql("CREATE TABLE items AS SELECT generate_series(1, 3) AS id")
        project.evalkit("record", env={"DATABASE_URL": server.url})
    project.evalkit("accept")
    for old, new, _ in EDITS.values():
        project.edit("app.py", old, new)

    cases = project.cases("check", status=2)
    assert {name: case["verdict"] for name, case in cases.items()} == {
        name: verdict for name, (_, _, verdict) in EDITS.items()
    }
    assert cases["unedited"]["output"] == [[7]]
    assert "id ASC" in str(cases["statement"]["findings"])
