"""The measure's own parts: what a live run must show for each ruling, and which edits are made."""

import itertools

import pytest
from mutants import oracle
from mutants.catalog import PROGRAMS
from mutants.edits import seeded_edits
from mutants.oracle import GREEN, RED, UNDECIDED


def call(method="GET", target="/find", body="", engine="store", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"engine": engine, "method": method, "target": target, "headers": headers, "body": body}


def run(*calls, output=1, seconds=1.0, busy=0.0):
    requests = [{"began": 2 * at, "ended": 2 * at + 1, **one} for at, one in enumerate(calls)]
    return oracle.read_run({"output": output, "requests": requests, "seconds": seconds, "busy": busy})


READ, OTHER_READ, WRITE = call(), call(target="/count"), call("POST", "/index")
ELSEWHERE = call(engine="web")


@pytest.mark.parametrize(
    ("before", "after", "colour"),
    [
        (run(output={"a": 1, "b": 2}), [run(output={"b": 2, "a": 1})], GREEN),
        (run(output=1), [run(output=1.0)], RED),
        (run(call(target="/?a=1&b=2")), [run(call(target="/?b=2&a=1"))], GREEN),
        (run(call(body='{"a":1,"b":2}')), [run(call(body='{"b": 2, "a": 1}'))], GREEN),
        (run(READ), [run(READ, READ)], RED),
        (run(READ, OTHER_READ), [run(READ, READ)], RED),
        (run(call(dnt="1")), [run(call(dnt="0"))], RED),
        (run(call(user_agent="a/1")), [run(call(user_agent="a/2"))], GREEN),
        (run(call(user_agent="a/1")), [run(call(user_agent="python-requests/2"))], RED),
        (run(READ, OTHER_READ), [run(OTHER_READ, READ)], GREEN),
        (run(WRITE, ELSEWHERE), [run(ELSEWHERE, WRITE)], GREEN),
        (run(WRITE, READ), [run(READ, WRITE)], RED),
        (run(WRITE, READ), [run({**WRITE, "ended": 9}, READ)], RED),
        (run(), [run(seconds=1.1)], GREEN),
        (run(), [run(seconds=1.2)], UNDECIDED),
        (run(), [run(seconds=1.3)], RED),
        (run(), [run(seconds=0.7)], RED),
        (run(seconds=0.1), [run(seconds=0.17)], GREEN),
        # A busy machine neither makes a change nor hides one.
        (run(), [run(seconds=1.5, busy=0.6)] * 3 + [run()], GREEN),
        (run(), [run(seconds=1.0, busy=0.5)] * 3 + [run(seconds=0.5)], RED),
        (run(), [run(seconds=1.4, busy=0.8)] * 3 + [run()], GREEN),
        (run(), [run(output=2, busy=0.6), run(), run()], GREEN),
        (run(), [run(output=2), run(), run()], UNDECIDED),
    ],
)
def test_rulings(before, after, colour):
    assert oracle.rule([before], itertools.cycle(after).__next__).colour == colour


def test_addresses_are_left_alone():
    code = PROGRAMS["auth"].files["auth.py"].read_text(encoding="utf-8")
    for edit in seeded_edits({"auth.py": code}, seed=1):
        assert "SHOP = os.environ['SHOP_URL']" in edit.after


def test_a_seed_gives_the_same_edits():
    sources = {"app.py": "def run(n):\n    return sorted(range(n + 1))[:3]"}
    assert list(seeded_edits(sources, 1)) == list(seeded_edits(sources, 1)) != list(seeded_edits(sources, 2))
