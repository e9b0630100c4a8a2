import pytest
from support.scenarios import answer
from support.server import Server

ENGINES = """
import dataclasses, datetime, os, sqlite3, requests, pydantic

class Quota(Exception):
    def __init__(self, engine, left):
        super().__init__(f"{engine} is out of quota")
        self.left = left

@dataclasses.dataclass(frozen=True, slots=True)
class Hit:
    url: str
    seen: datetime.date

class Page(pydantic.BaseModel):
    hits: list[str]

def engine_search(engine, query, limit=3):
    if engine == "paid":
        raise Quota(engine, 0)
    name = requests.get(os.environ["URL"], params={"name": query}).json()["name"]
    return [{"url": f"{engine}/{name}", "tags": ("a", b"b"), "by_rank": {1: Hit("x", datetime.date(2026, 1, 2))}}]

BY_TABLE = {"search": engine_search}

async def embed(text):
    return Page(hits=[os.environ["MODEL"]])

class Index:
    def rows(self, query):
        yield from sqlite3.connect(os.environ["DATABASE"]).execute("select 1, 'one'")

def route(query):
    try:
        requests.get(os.environ["URL"], params={"name": "quota"})
    except OSError:
        pass
    return {"engines": os.environ["HEALTHY"].split()}
"""
APP = """
import asyncio
from engines import BY_TABLE, Index, Quota, embed, route

def run(query):
    decision, results = route(query), []
    for engine in decision["engines"]:
        try:
            found = BY_TABLE["search"](engine, query=query)
            found[0]["url"] += "!"
            results += found
        except Quota as error:
            decision["error"] = [str(error), error.left]
    kinds = [type(each).__name__ for each in (results[0]["tags"], results[0]["by_rank"][1].seen)]
    return {"results": results, "decision": decision, "kinds": kinds,
            "page": asyncio.run(embed(query)), "rows": list(Index().rows(query))}
"""
SETTINGS = """
[suites.s.functions]
"engines.engine_search" = {engine_arg = "engine"}
"engines.embed" = {}
"engines.Index.rows" = {engine = "index"}
"engines.route" = {pin = true}
"""


def test_functions_are_engines(project):
    project.pipeline(APP, settings=SETTINGS)
    project.write("engines.py", ENGINES)
    with Server({"/": answer}) as server:
        project.evalkit(
            "record", env={"URL": server.url, "MODEL": "m", "DATABASE": ":memory:", "HEALTHY": "free paid"}
        )
    assert server.host not in project.read("cassettes/s/one.yaml")

    project.edit("engines.py", ".split()}", '.split(), "depth": 2}')
    project.edit("app.py", 'in decision["engines"]:', 'in [*decision["engines"], "free"]:')
    case = project.cases("replay", env={"HEALTHY": "other", "URL": server.url})["one"]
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
    case = project.cases("replay", env={"HEALTHY": "other", "URL": server.url})["one"]
    assert (case["verdict"], case["calls"]["request_changed"]) == ("stale", ["free", "paid"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('"app.serach" = {}', "app.serach, which is not a function"),
        ('"app.search" = {engine_arg = "name"}', "`engine_arg` is 'name'"),
        ('"app.search" = {}', "a cassette cannot hold a builtins:object"),
    ],
)
def test_what_cannot_be_recorded_is_said(project, setting, message):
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


SHAPES = """
import asyncio, functools, itertools

class Filter:
    def __init__(self, year):
        self.year = year

class Index:
    def __init__(self, top):
        self.top = top
    def search(self, only):
        return [self.top, only.year]

def logged(function):
    return functools.wraps(function)(lambda *args: function(*args))

@logged
async def decorated(text):
    return text

def breaks():
    yield 1
    raise KeyError("midway")

def endless():
    yield from itertools.count()

async def tokens():
    yield "a"
    yield "b"

async def run(query):
    found = []
    try:
        for item in breaks():
            found.append(item)
    except KeyError as error:
        found.append(str(error))
    return [found, list(itertools.islice(endless(), 2)), [token async for token in tokens()],
            await decorated("x"), Index(2).search(Filter(2020))]
"""


def test_generators_decorators_and_arguments_that_are_objects(project):
    names = ("Index.search", "decorated", "breaks", "endless", "tokens")
    project.pipeline(
        SHAPES, settings="[suites.s.functions]\n" + "\n".join(f'"app.{name}" = {{}}' for name in names)
    )
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] == [[1, "'midway'"], [0, 1], ["a", "b"], "x", [2, 2020]]
    project.edit(
        "app.py",
        "list(itertools.islice(endless(), 2))",
        "Index(5).search(Filter(1999)), list(itertools.islice(endless(), 3))",
    )
    report = project.evalkit("replay", "-v").stdout
    for expected in ("self.top: 2 → 5", "Filter.year: 2020 → 1999", "reads further"):
        assert expected in report
