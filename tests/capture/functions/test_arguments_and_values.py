"""What a recorded function may take and return."""

import asyncio
import collections
import functools
import io
import json
import logging
import re
import sqlite3
import threading
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import numpy
import pandas
import pytest
import redis
import requests
import sqlalchemy as sa
from sqlalchemy import orm

from evalkit.capture.functions.arguments import Arguments
from evalkit.cassette import function_values, reader, sqlalchemy_values, writer
from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.runner.worker.output_json import to_json


class Base(orm.DeclarativeBase):
    pass


class Page(Base):
    __tablename__ = "pages"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    title: orm.Mapped[str]
    links: orm.Mapped[list["Link"]] = orm.relationship()


class Link(Base):
    __tablename__ = "links"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    page: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("pages.id"))


class Filter:
    __slots__ = ("_log", "_year")

    def __init__(self, year, log=None):
        self._year = year
        self._log = log


class Index:
    pass


class Name(str):
    __slots__ = ()


def described(value, parameter="value"):
    code = SimpleNamespace(used={"_year", "_conn", "filters", "_seen"}, own_state={"_seen"})
    arguments = Arguments(lambda module: module == __name__, code)
    return arguments.dump({parameter: value}), arguments.unknown


def test_arguments_that_differ_are_told_apart():
    pages = sa.select(Page)
    values = [
        *(pages.order_by(Page.id.desc()).limit(5), pages.order_by(Page.id.desc()).limit(1)),
        *(pages.order_by(Page.id).limit(1), pages.where(Page.id.in_([1])), pages.where(Page.id.in_([2]))),
        *(pages, pages.options(orm.selectinload(Page.links)), pages.options(orm.raiseload(Page.links))),
        *(pages.with_for_update(), pages.with_for_update(skip_locked=True), Page.id, Page.title),
        *(sa.text("select :a").bindparams(a=1), sa.text("select :a").bindparams(a=2), sa.text("select :a")),
        *(orm.Query(Page).limit(7), sa.insert(Page).values(title="a"), Page.__table__, Link.__table__),
        *(Page(title="a"), Page(title="b"), Filter(1), Filter(2), Name("a"), Name("b")),
        *(re.compile("a" * 300), re.compile("a" * 301), io.BytesIO(b"a"), io.BytesIO(b"b")),
        *(pandas.Series([1e-12]), pandas.Series([2e-12]), pandas.Index([1]), pandas.Index([2])),
        *(numpy.array(["c"]), numpy.array(["d"]), collections.deque([3]), range(3), {4: 1}.keys()),
        *(functools.partial(described, 1), functools.partial(described, 2), "a".join, "b".join),
    ]
    descriptions = list(map(described, values))
    assert [body for body, unknown in descriptions if unknown] == []
    assert [
        body for body, count in collections.Counter(b for b, _ in descriptions).items() if count > 1
    ] == []
    assert described(Filter(1, log=[1])) == described(Filter(1, log=[2]))


def test_self_counts_by_its_scalars_and_by_what_the_code_uses():
    index = Index()
    vars(index).update(top=1, filters=["a"], _year=2, _seen=[3], unused=[4], _conn=requests.Session())
    assert json.loads(described(index, "self")[0]) == {"self": {"top": 1, "filters": ["a"], "_year": 2}}


def test_connections_and_the_like_match_by_their_type():
    connection = sqlite3.connect(":memory:")
    handles = [connection, connection.cursor(), requests.Session(), redis.Redis(), orm.Session()]
    handles += [orm.sessionmaker(), logging.getLogger("a"), threading.Lock(), asyncio.Semaphore()]
    for handle in handles:
        assert described(handle) == (json.dumps({"value": type(handle).__name__}).encode(), {})
    connection.close()


@pytest.mark.parametrize("value", [lambda: 1, iter([1]), requests.Response(), [{"a": io.RawIOBase()}]])
def test_what_cannot_be_told_apart_is_unknown(value):
    assert described(value)[1]


@pytest.fixture
def database():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([Page(id=1, title="a", links=[Link(id=7)]), Page(id=2, title="b")])
        session.commit()
        session.expunge_all()
        yield session
    engine.dispose()


def replayed(value):
    return function_values.load(function_values.dump(sqlalchemy_values.buffered(value)))


def test_rows_and_results_come_back(database):
    def run():
        return database.execute(sa.select(Page.__table__))

    row = replayed(run().first())
    assert (type(row), row, row.title, row._asdict()) == (sa.Row, (1, "a"), "a", {"id": 1, "title": "a"})
    assert replayed(run().mappings().all()) == run().mappings().all()
    assert replayed(run()).mappings().all() == replayed(run().mappings()).all() == run().mappings().all()
    assert (
        replayed(run().scalars(1)).all() == sqlalchemy_values.buffered(run().scalars(1)).all() == ["a", "b"]
    )
    assert replayed(database.execute(sa.text("select 1 as a, 2 as a")).one()) == (1, 2)
    expected = [{"id": 1, "title": "a"}, {"id": 2, "title": "b"}]
    for output in (run(), run().all(), run().mappings(), run().mappings().all(), replayed(run())):
        assert json.loads(to_json(output)) == expected


def test_mapped_objects_come_back_with_what_was_loaded(database):
    page = replayed(database.scalars(sa.select(Page))).first()
    assert (type(page), page.title) == (Page, "a")
    with pytest.raises(orm.exc.DetachedInstanceError):
        page.links  # noqa: B018
    pages = replayed(database.scalars(sa.select(Page).options(orm.selectinload(Page.links))).all())
    assert [[link.id for link in page.links] for page in pages] == [[7], []]


def test_paths_and_arrays_come_back_through_a_cassette():
    vectors = numpy.random.default_rng(0).standard_normal((4, 256)).astype("float32")
    values = [PurePosixPath("a/b"), PureWindowsPath("c:/a"), numpy.zeros((0, 3)), vectors]
    request = Request.for_function("f")
    calls = (Call("f", request, Response(body=function_values.dump(values))), Call("f", request, Response()))
    text = writer.dump(Cassette(calls))
    assert reader.parse(text, "file").calls == calls
    loaded = function_values.load(calls[0].response.body)
    assert repr(loaded[:3]) == repr(values[:3])
    assert (loaded[3].dtype, loaded[3].tobytes()) == (vectors.dtype, vectors.tobytes())
    assert len(text) < 2 * vectors.nbytes
