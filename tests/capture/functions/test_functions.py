"""The `functions` setting: engines that are functions."""

from pathlib import Path

import pytest
from support.scenarios import answer
from support.server import Server

PROGRAMS = Path(__file__).with_name("programs")
SETTINGS = """
[suites.s.functions]
"engines.engine_search" = {engine_arg = "engine"}
"engines.embed" = {}
"engines.Index.rows" = {engine = "index"}
"engines.route" = {pin = true}
"""


def program(name):
    return (PROGRAMS / name).read_text(encoding="utf-8")


def test_functions_are_engines(project):
    project.pipeline(program("search.py"), settings=SETTINGS)
    project.write("engines.py", program("engines.py"))
    with Server({"/": answer}) as server:
        project.evalkit(
            "record", env={"URL": server.url, "MODEL": "m", "DATABASE": ":memory:", "HEALTHY": "free paid"}
        )
    assert server.host not in project.read("cassettes/s/one.yaml")

    project.edit("engines.py", ".split()}", '.split(), "depth": 2}')
    project.edit("app.py", 'in decision["engines"]:', 'in [*decision["engines"], "free"]:')
    case = project.cases("replay", env={"HEALTHY": "other", "MODEL": "m", "URL": server.url})["one"]
    output = case["output"]
    assert [result["url"] for result in output["results"]] == ["free/q!", "free/q!"]
    assert output["decision"] == {
        "engines": ["free", "paid"],
        "depth": 2,
        "error": ["paid is out of quota", 0],
    }
    assert (output["kinds"], output["page"], output["rows"]) == (
        ["tuple", "date"],
        {"hits": ["m"]},
        [[1, "one"]],
    )
    assert (case["verdict"], case["calls"]["extra_attempts"]) == ("new", ["free"])

    project.edit("engines.py", "limit=3", "limit=4")
    case = project.cases("replay", env={"HEALTHY": "other", "MODEL": "m", "URL": server.url})["one"]
    assert (case["verdict"], case["calls"]["request_changed"]) == ("stale", ["free", "paid"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('"app.serach" = {}', "app.serach, which is not a function"),
        ('"app.search" = {engine_arg = "name"}', "`engine_arg` is 'name'"),
        ('"app.search" = {}', "a cassette cannot hold a builtins:object"),
    ],
)
def test_what_cannot_be_recorded_is_an_error(project, setting, message):
    code = """
        def search(query):
            return object()
        def run(query):
            try:
                search(query)
            except Exception:
                return []
    """
    project.pipeline(code, settings=f"[suites.s.functions]\n{setting}")
    done = project.evalkit("record", status=1)
    assert message in done.stdout + done.stderr
    assert not (project.root / "cassettes").exists()


def test_generators_decorators_and_arguments_that_are_objects(project):
    names = ("Index.search", "decorated", "breaks", "endless", "tokens")
    settings = "".join(f'"app.{name}" = {{}}\n' for name in names)
    project.pipeline(program("shapes.py"), settings=f"[suites.s.functions]\n{settings}")
    project.edit(
        "app.py", "    items = []", '    import os\n    items = [] if os.environ["A_API_KEY"] else None'
    )
    project.evalkit("record", env={"A_API_KEY": "sk-a8Fq93kdLw02nvXz7Rt5Yh1B"})  # text is searched for it
    assert project.cases("replay")["one"]["output"] == [[1, "'midway'"], [0, 1], ["a", "b"], "x", [2, 2020]]
    project.edit(
        "app.py",
        "list(itertools.islice(endless(), 2))",
        "Index(5).search(Filter(1999)), list(itertools.islice(endless(), 3))",
    )
    report = project.evalkit("replay", "-v").stdout
    for expected in ("self.top: 2 → 5", "Filter.year: 2020 → 1999", "reads further"):
        assert expected in report


def test_an_edit_of_the_code_is_stale_until_it_is_recorded(project):
    code = """
        import sqlite3

        SQL = "select 1 union select 2 order by 1 desc"

        def rows(connection, progress):
            return connection.execute(SQL).fetchall()

        def run(query):
            return rows(sqlite3.connect(":memory:"), lambda: None)
    """
    project.pipeline(code, settings='[suites.s.functions]\n"app.rows" = {}')
    done = project.evalkit("record", status=1)
    assert "`progress` is or holds a lambda" in done.stdout + done.stderr

    project.edit(
        "evalkit.toml", "[suites.s.functions]", 'ignore_request = ["progress"]\n[suites.s.functions]'
    )
    project.evalkit("record")
    project.edit("app.py", "desc", "asc")
    case = project.cases("replay")["one"]
    assert case["verdict"] == "stale"
    assert "a constant or helper that it uses, was edited" in str(case)
    project.evalkit("record", "--missing")
    assert project.cases("replay")["one"]["output"] == [[1], [2]]
