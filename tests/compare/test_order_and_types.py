"""What JSON's equality would hide: the order of a ranking's keys or a table's columns, and types."""

import dataclasses
import datetime
import decimal
import enum
import json
from collections import OrderedDict, defaultdict, namedtuple

import numpy
import pandas
import pydantic
import pytest
from support.scenarios import write_scenarios

from evalkit.compare.diff import diff_outputs
from evalkit.model import Suite
from evalkit.runner.worker import output_types
from evalkit.runner.worker.output_json import to_json

SUITE = Suite("s", *[None] * 4)
FRAME = pandas.DataFrame({"id": ["a"], "score": [3]})
Accept, Reject = (dataclasses.make_dataclass(name, ["id"]) for name in ("Accept", "Reject"))
Cat, Dog = (pydantic.create_model(name, id=(int, 1)) for name in ("Cat", "Dog"))
Home = pydantic.create_model("Home", pet=(Cat | Dog, ...))


def reverse(mapping):
    return dict(reversed(mapping.items()))


@pytest.mark.parametrize(
    ("mapping", "is_ranking"),
    [
        ({"b": 0.9, "c": 0.5, "a": 0.1}, True),
        ({"b": 1, "a": 1}, True),
        ({"b": {"score": 2, "title": "B"}, "a": {"score": 1, "title": "A"}}, True),
        ({"b": ["B", 2], "a": ["A", 1]}, True),
        ({"id": 7, "score": 0.5}, False),
        ({"page": 1, "pages": 9}, False),
        ({"title": "B", "year": 2020}, False),
        ({"width": 3, "height": 9, "depth": 2}, False),
        ({"cached": True, "partial": False}, False),
    ],
)
def test_the_order_of_keys_counts_only_in_a_ranking(mapping, is_ranking):
    for wrap in (lambda each: each, lambda each: {"x": [each]}, lambda each: [{"id": 1, "x": each}]):
        assert bool(diff_outputs(wrap(mapping), wrap(reverse(mapping)), SUITE)) == is_ranking
    (change,) = diff_outputs({"results": mapping}, {"results": reverse(mapping)}, SUITE).fields
    assert (change.path, change.after) == ("results.$order", list(reverse(mapping)))


def stored(value):
    types = {}
    output = json.loads(to_json(value, types))
    return output, output_types.summary(types, output)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (FRAME, FRAME[["score", "id"]]),
        (FRAME[:0], FRAME[:0][["id"]]),
        (FRAME, FRAME.to_dict("records")),
        ([Accept(1), Reject(1)], [Reject(1), Accept(1)]),
        (Accept(1), {"id": 1}),
        (Home(pet=Cat()), Home(pet=Dog())),
        ({"a": (1,)}, {"a": [1]}),
        ({1}, [1]),
        ({1: 0}, {"1": 0}),
        (b"a", "a"),
        (decimal.Decimal("1.5"), "1.5"),
        (datetime.date(2026, 1, 2), "2026-01-02"),
        (enum.Enum("Colour", {"RED": "red"}).RED, "red"),
    ],
)
def test_unequal_values_with_the_same_json_differ_in_their_types(one, other):
    assert stored(one)[0] == stored(other)[0]
    assert stored(one)[1] != stored(other)[1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (defaultdict(int, a=1), {"a": 1}),
        (OrderedDict(a=1), {"a": 1}),
        (frozenset({1}), {1}),
        ([numpy.float32(0.5), numpy.int8(1), numpy.bool_(True)], [0.5, 1, True]),
        (namedtuple("One", "id")(1), namedtuple("Other", "id")(1)),
        (FRAME, FRAME.astype({"id": "category", "score": "int8"})),
    ],
)
def test_equal_values_do_not(one, other):
    assert stored(one) == stored(other)


def test_check_sees_them(project):
    code = """
EDITED = False
def a_type():
    return {"pair": [1, 2] if EDITED else (1, 2)}
def ignored():
    return {"debug": [1, 2] if EDITED else (1, 2)}
def a_ranking():
    return dict(sorted({"a": 0.1, "b": 0.9}.items(), key=lambda item: item[1], reverse=not EDITED))
"""
    write_scenarios(project, code, ["a_type", "ignored", "a_ranking"], 'ignore = ["debug"]')
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "EDITED = False", "EDITED = True")
    cases = project.cases("check", status=2)
    assert {name for name, case in cases.items() if case["verdict"] != "same"} == {"a_type", "a_ranking"}
    assert cases["a_type"]["reasons"] == ["the type at `pair` changed: tuple → plain data"]
