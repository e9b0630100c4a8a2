"""What one recorded function writes, another may read."""

import pytest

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
