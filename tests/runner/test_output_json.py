"""An output is stored with all that was true, or is an error that says what would be lost and where."""

import dataclasses
import datetime
import enum
import functools
import io
import json
import sqlite3
import sys
from collections import Counter, OrderedDict, UserDict, defaultdict, deque, namedtuple
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy
import pandas
import pydantic
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit.runner.worker.output_forms import Unstorable
from evalkit.runner.worker.output_json import MAX_DEPTH, to_json
from evalkit.runner.worker.target import _run_to_end

PROGRAM = (Path(__file__).parent / "programs" / "output_kinds.py").read_text("utf-8")
FRAME = pandas.DataFrame({"id": ["a", "b"], "score": [3, 1]})
RECORDS = [{"id": "a", "score": 3}, {"id": "b", "score": 1}]
Pair = namedtuple("Pair", "id score")


class Colour(enum.StrEnum):
    RED = "red"


class Text(str):
    pass


class Hits(list):
    pass


class Page:
    def __init__(self, hits, total=None):
        self.hits = hits
        self._total = total

    def __iter__(self):
        return iter(self.hits)


class Answer(SimpleNamespace):
    def to_dict(self):
        return {"answer": self.text, "ok": True}


@dataclasses.dataclass
class Plain:
    id: str

    @functools.cached_property
    def upper(self):
        return self.id.upper()


class Base(pydantic.BaseModel):
    id: str


class Scored(Base):
    score: int


class Hidden(Base):
    note: object = pydantic.Field(None, exclude=True)


class Renamed(pydantic.BaseModel, serialize_by_alias=True):
    day: datetime.date = pydantic.Field(serialization_alias="Day")

    @pydantic.field_serializer("day")
    def year(self, day):
        return day.year


class Holder(pydantic.BaseModel):
    hits: list[Base] = []
    ranks: OrderedDict[str, int] | None = None
    key: pydantic.SecretStr | None = None


def with_attributes(value, **attributes):
    vars(value).update(attributes)
    return value


def sqlite_row(query):
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query).fetchone()


def stored(value):
    return json.loads(to_json(value))


def refusal(value):
    with pytest.raises(Unstorable) as caught:
        to_json(value)
    return caught.value.describe("it")


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        ({2: (1,), None: 0, 1.5: 0, False: 0}, {"2": [1], "null": 0, "1.5": 0, "false": 0}),
        ({Colour.RED: [Colour.RED, Text("a"), numpy.float64(0.5)]}, {"red": ["red", "a", 0.5]}),
        (defaultdict(list, b=1, a=2), {"b": 1, "a": 2}),
        (OrderedDict(a=2, b=1), {"a": 2, "b": 1}),
        (Counter("bba"), {"b": 2, "a": 1}),
        (
            [UserDict(a=1), deque([1]), {"b", 1}, range(1), {"a": 1}.keys()],
            [{"a": 1}, [1], ["b", 1], [0], ["a"]],
        ),
        (["é".encode(), rb"\xff"], ["é", r"\xff"]),
        (httpx.Headers([("a", "1"), ("a", "2")]), {"a": "1, 2"}),
        (with_attributes(Hits([1]), cut=False, callback=print), [1]),
        (Page([{"id": 1}]), [{"id": 1}]),
        (Answer(text="a", client=object()), {"answer": "a", "ok": True}),
        (with_attributes(Plain("a"), upper="A", _cache=1), {"id": "a"}),
        ([Hidden(id="a"), Hidden(id="a", note=print)], [{"id": "a"}] * 2),
        (Renamed(day="2026-01-02"), {"Day": 2026}),
        (pydantic.RootModel[list[Base]]([Base(id="a")]), [{"id": "a"}]),
        (numpy.ma.array([1, 2], mask=[0, 1]), [1, None]),
        ([pandas.NaT, numpy.datetime64("NaT", "s")], ["NaT", None]),
        (FRAME, RECORDS),
        (FRAME.iloc[[0, 1]], RECORDS),
        (FRAME[FRAME.score > 9], []),
        (pandas.Series([5, 4]), {"0": 5, "1": 4}),
    ],
)
def test_what_lost_nothing_keeps_the_json_that_baselines_hold(value, plain):
    assert to_json(value) == json.dumps(plain, ensure_ascii=False)


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (OrderedDict(b=1, a=2), {"a": 2, "b": 1, "$order": ["b", "a"]}),
        (Counter("baccc"), {"a": 1, "b": 1, "c": 3, "$order": ["c", "b", "a"]}),
        (Pair("a", 3), RECORDS[0]),
        (sqlite_row("select 3 score, 'a' id"), {**RECORDS[0], "$order": ["score", "id"]}),
        (numpy.array([("a", 3), ("b", 1)], dtype=[("id", "U1"), ("score", int)]), RECORDS),
        (b"\xff\\xff", {"$bytes": r"\xff\x5cxff"}),
        ({datetime.date(2026, 1, 2): pandas.NA}, {"2026-01-02": None}),
        (with_attributes(Plain("a"), score=3), RECORDS[0]),
        (Holder(hits=[Scored(id="a", score=3)]), {"hits": RECORDS[:1], "ranks": None, "key": None}),
        (Holder(ranks={"b": 1, "a": 2}), {"hits": [], "ranks": stored(OrderedDict(b=1, a=2)), "key": None}),
        ([pandas.Period("2026-01"), pandas.Interval(0, 1)], ["2026-01", "(0, 1]"]),
        (FRAME.iloc[1:], [{"$index": 1, **RECORDS[1]}]),
        (FRAME.set_index("id").score, [{"$index_names": ["id"], **record} for record in RECORDS]),
        (pandas.Series([1, 2], ["a", "a"]), [{"$index": "a", "value": 1}, {"$index": "a", "value": 2}]),
    ],
)
def test_what_was_lost_is_stored(value, plain):
    assert stored(value) == plain


def test_tables_that_differ_are_stored_differently():
    tables = [
        FRAME,
        FRAME.score,
        FRAME.score.rename("rank"),
        FRAME.rename_axis("row"),
        FRAME.set_axis([1, 0]),
        FRAME.set_axis([1, 0])[["score", "id"]],
        FRAME.set_axis([0.0, 1.0]),
        FRAME.set_axis([0, 0]),
        FRAME.set_index("id"),
        FRAME.set_index("id")[::-1],
        FRAME.set_index("id")[[]],
        FRAME.set_index("id", drop=False),
        FRAME.set_index("score"),
        FRAME.set_index(["id", "score"]),
        FRAME.set_index(["score", "id"]),
        FRAME.set_index(["id", "id"]),
        FRAME.set_index("id", append=True),
    ]
    assert len({json.dumps(stored(table), sort_keys=True) for table in tables}) == len(tables)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [{1: 0, "1": 0}]}, "at `a.0`: two keys or columns are both '1'"),
        ([{None: 0, "null": 0}], "both 'null'"),
        ({(1, 2): 0}, "of type tuple"),
        (OrderedDict({"b": 1, "$order": 2}), "both '$order'"),
        (httpx.QueryParams("a=1&a=2"), "several values for 'a'"),
        (sqlite_row("select 1 id, 2 id"), "both 'id'"),
        ({"a": with_attributes(Text("a"), sources=["u"])}, "at `a`: `sources` of this Text would be lost"),
        (with_attributes(Hits([1]), total=9), "`total` of this Hits"),
        (Page([{"id": 1}], total=1), "`_total` of this Page"),
        (with_attributes(requests.Response(), status_code=404, raw=io.BytesIO()), "of this Response"),
        (Answer(text="a", ok=True, cut=True), "`cut` of this Answer"),
        (Holder(hits=[Hidden(id="a", note="a")]), "at `hits.0`: `note` of this Hidden would be lost"),
        (Holder(key="hunter2"), "at `key`: this SecretStr is never stored"),
        (FRAME[["id", "id"]], "two columns are named 'id'"),
        (FRAME.set_axis([1, "1"], axis=1), "both '1'"),
        (FRAME.groupby("id").agg({"score": ["min", "max"]}), "column name is of type tuple"),
        (numpy.longdouble(1) * 1j, "has no JSON form"),
        ([object()], "at `0`: this object has no JSON form"),
    ],
)
def test_what_would_be_lost_is_refused(value, message):
    assert message in refusal(value)


def test_a_file_that_was_written_to_is_refused():
    file = io.StringIO()
    file.write("text")
    assert "would be lost" in refusal(file)


def test_polars():
    frame = pytest.importorskip("polars").DataFrame(RECORDS)
    assert stored([frame, frame["id"], frame["id"].alias("")]) == [
        RECORDS,
        [{"id": "a"}, {"id": "b"}],
        ["a", "b"],
    ]


def test_pyarrow():
    table = pytest.importorskip("pyarrow").Table.from_pylist(RECORDS)
    assert stored([table, table["id"], table["id"][0]]) == [RECORDS, ["a", "b"], "a"]
    assert "two columns" in refusal(table.rename_columns(["a", "a"]))


def test_sqlalchemy():
    sqlalchemy = pytest.importorskip("sqlalchemy")
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        query = sqlalchemy.text("select 'a' id, 3 score")
        assert stored(connection.execute(query).all()) == RECORDS[:1]
        assert stored(connection.execute(query).mappings().all()) == RECORDS[:1]
        assert "both 'a'" in refusal(connection.execute(sqlalchemy.text("select 1 a, 2 a")).one())


def test_an_object_that_never_becomes_plain_is_refused():
    class Endless:
        def __iter__(self):
            yield Endless()

    limit = sys.getrecursionlimit()
    try:
        assert "nested more than" in refusal(Endless())
    finally:
        sys.setrecursionlimit(limit)


KEYS = st.sampled_from([1, "1", True, "true", None, "null", 1.5, "1.5", "a"])
VALUES = st.recursive(
    st.none() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_plain_values_are_as_json_writes_them_unless_a_key_comes_twice(value):
    text = json.dumps(value, ensure_ascii=False)
    if json.dumps(json.loads(text), ensure_ascii=False) == text:
        assert to_json(value) == text
    else:
        assert "two keys" in refusal(value)


def test_a_changed_index_and_a_reversed_series_fail_the_gate(project):
    cases = [{"id": name, "input": name, "relevant": ["a"]} for name in ("series", "indexed", "plain")]
    project.pipeline(f"import pandas\n{PROGRAM}\nrun = tables", cases)
    project.evalkit("record", "-j1")
    project.evalkit("accept", "-j1")
    project.edit("app.py", 'REVERSE = False\nINDEX = "id"', 'REVERSE = True\nINDEX = "link"')
    report = project.cases("check", "-j1", status=2)
    assert [case["verdict"] for case in report.values()] == ["regressed", "changed", "same"]


@pytest.mark.large
def test_a_deep_or_circular_output_costs_one_case(project):
    names = [f"deep-{MAX_DEPTH}", f"deep-{MAX_DEPTH + 1}", "deep-5000", "circle", "iterator"]
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in names], 'view = "app:view"')
    printed = project.evalkit("record", status=1).stdout
    assert printed.count(f"nested more than {MAX_DEPTH} levels deep") == 2
    assert "at `hits.0`: this dict holds itself" in printed
    project.write("goldens/s/cases.yaml", json.dumps([{"id": name, "input": name} for name in names[::4]]))
    project.evalkit("accept")
    assert json.loads(project.read("goldens/s/baseline.json"))["cases"]["iterator"]["view"] == ["A", "B"]
    project.edit("app.py", "REVERSE = False", "REVERSE = True")
    report = project.cases("check", "--html", "r.html", "--markdown", "r.md", "--junit", "r.xml", status=2)
    assert [case["verdict"] for case in report.values()] == ["changed", "same"]


def test_what_a_generator_returns_is_kept():
    def steps():
        yield "step"
        return "answer"

    assert _run_to_end(steps()) == ["step", {"$return": "answer"}]
