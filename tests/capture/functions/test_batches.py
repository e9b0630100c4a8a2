"""The `batch` and `cache` settings."""

import json
import random

import numpy
import pytest
from support.server import Server

from evalkit.capture.functions.batch_answers import Answer, Returned, learn
from evalkit.cassette.function_values import Unstorable

ROWS = [{"id": key, "parent": (key + 1) % 9, "score": key * 7 % 10} for key in (4, 1, 8, 2, 6, 0, 5)]
BY_ID = {row["id"]: row for row in ROWS}


def in_table(ids):
    return [row for row in ROWS if row["id"] in ids]


SPLITTABLE = {
    "rows in the table's order": in_table,
    "sorted tuples": lambda ids: sorted((row["score"], row["id"]) for row in in_table(ids)),
    "rows as asked": lambda ids: [BY_ID[key] for key in ids if key in BY_ID],
    "several rows a key": lambda ids: [[n, row["id"]] for n in (20, 30) for row in in_table(ids)],
    "parallel": lambda ids: [BY_ID.get(key, {}).get("score") for key in ids],
    "parallel keys": lambda ids: tuple((key + 1) % 9 for key in ids),
    "mapping as asked": lambda ids: {key: BY_ID.get(key) for key in ids},
    "mapping in the table's order": lambda ids: {str(row["id"]): row for row in in_table(ids)},
    "array": lambda ids: numpy.array([[key, 0.1] for key in ids], dtype="float32"),
}
UNSPLITTABLE = {
    "limit": lambda ids: in_table(ids)[:3],
    "normalised": lambda ids: {key: key / (1 + max(ids)) for key in ids},
    "numbered": lambda ids: list(enumerate(ids)),
    "no key in the rows": lambda ids: [f"score {row['score']}" for row in in_table(ids)],
}


def as_keys(ids):
    return list(map(json.dumps, ids))


def learn_from(function, ids):
    """Return what is learnt, and how many more calls that took."""
    learning = learn(as_keys(ids), Returned.of(function(ids)))
    reply = None
    for count in range(7):
        try:
            keys = learning.send(reply)
        except StopIteration as end:
            return Answer.load(end.value.dump()), count
        reply = keys, Returned.of(function(list(map(json.loads, keys))))
    raise AssertionError("too many calls")


@pytest.mark.parametrize("name", SPLITTABLE)
def test_an_answer_is_the_live_one_or_none(name):
    function, chance = SPLITTABLE[name], random.Random(name)
    for _ in range(60):
        first, second = (chance.choices(range(9), k=chance.randint(1, 8)) for _ in range(2))
        answer, _ = learn_from(function, first)
        for ids in (first, chance.sample(sorted(set(first)), k=chance.randint(1, len(set(first))))):
            assert repr(answer.rebuild(answer.items_for(as_keys(ids)))) == repr(function(ids))
        answer = answer.joined(learn_from(function, second)[0]) or answer
        ids = chance.choices(first + second, k=4)
        items = answer.items_for(as_keys(ids))
        assert items is None or repr(answer.rebuild(items)) == repr(function(ids))
    assert learn_from(function, list(range(500)))[1] <= 3


@pytest.mark.parametrize("name", UNSPLITTABLE)
def test_what_depends_on_the_other_keys_is_refused(name):
    with pytest.raises(Unstorable, match="cannot be recorded key by key"):
        learn_from(UNSPLITTABLE[name], list(range(9)))


DATABASE = """
    import asyncio, os, time
    import requests

    def log(name, ids):
        requests.get(os.environ["URL"], params={name: " ".join(map(str, ids))})

    def rows(ids, column="title"):
        log("rows", ids)
        time.sleep(0.02)
        return [{"id": key, column: f"t{key}"} for key in (5, 3, 9, 1, 7) if key in ids]

    async def scores(*ids):
        log("scores", ids)
        await asyncio.sleep(0.02)
        return [key / 10 for key in ids]

    def get(key):
        raise AssertionError

    async def put(key, value):
        raise AssertionError
"""
PROGRAM = """
    import db

    IDS = [1, 2, 3, 5]

    async def run(query):
        found = db.get(query) or [[row["id"] for row in db.rows(IDS)], await db.scores(*IDS)]
        return [*found, await db.put(query, found)]
"""
SETTINGS = """
    [suites.s.functions]
    "db.rows" = {batch = "ids"}
    "db.scores" = {batch = "ids"}
    "db.get" = {cache = true}
    "db.put" = {cache = true}
"""


def test_known_keys_replay_and_only_others_are_fetched(project):
    project.pipeline(PROGRAM, settings=SETTINGS)
    project.write("db.py", DATABASE)
    asked = []

    def answer(request):
        asked.append(request.target)
        return {}

    with Server({"/": answer}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        assert "db.get" not in project.read("cassettes/s/one.yaml")
        project.evalkit("accept")

        project.edit("app.py", "[1, 2, 3, 5]", "[1, 5, 2]")
        case = project.cases("check", status=2)["one"]
        assert case["output"] == [[5, 1], [0.1, 0.5, 0.2], None]
        assert case["verdict"] == "changed"
        assert not any("calls" in reason or "latency" in reason for reason in case["reasons"])

        project.edit("app.py", "[1, 5, 2]", "[9, 1, 5]")
        case = project.cases("check", status=2)["one"]
        assert case["verdict"] == "stale"
        assert "it was not recorded for 9" in str(case)
        asked.clear()
        project.evalkit("record", "--missing", env=env)
    assert [target for target in asked if "scores" in target] == ["/?scores=9"]
    assert project.cases("replay")["one"]["output"] == [[5, 9, 1], [0.9, 0.1, 0.5], None]
