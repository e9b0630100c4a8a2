"""The entries that `record` proposes hide what is unstable, for any value of it, and nothing else."""

import base64
import json
import random
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from evalkit.grade.ranking import drop_ignored
from evalkit.model import Suite
from evalkit.recording.rules import Rules, Samples

SUITE = Suite("s", Path(), Path(), Path(), Path())
RUNS = 9
NOW = time.time()

MAKERS = {
    "hex": lambda rng: rng.randbytes(4).hex(),
    "unpadded hex": lambda rng: f"{rng.getrandbits(32):x}",
    "uuid": lambda rng: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    "plain uuid": lambda rng: uuid.UUID(int=rng.getrandbits(128), version=4).hex,
    "url-safe": lambda rng: base64.urlsafe_b64encode(rng.randbytes(8)).decode().rstrip("="),
    "base64": lambda rng: base64.b64encode(rng.randbytes(16)).decode(),
    "integer": lambda rng: str(rng.randrange(10**6)),
    "float": lambda rng: str(rng.gauss(0, 1)),
    "epoch": lambda rng: str(NOW + rng.random()),
    "time": lambda rng: datetime.fromtimestamp(NOW + rng.random(), UTC).isoformat(" "),
    "object id": lambda rng: f"{int(NOW):08x}{rng.randbytes(8).hex()}",
}
FRAMES = [
    "Be polite. job {} is done, see doc 0badf00d",
    '{{"id": "{}", "limit": 10}}',
    "https://site.example/v2/runs/{}/log?page=3",
    "任务{}完成 42",
    "{} comes first",
    "first line 7\nrun_{}",
]


def propose(*documents_by_case, for_requests=False, stable=()):
    evidence = [Samples(f"case {n}", runs, is_studied=True) for n, runs in enumerate(documents_by_case)]
    evidence += [Samples("passed", [document]) for document in stable]
    return list(Rules(SUITE, evidence, for_requests=for_requests).propose())


def runs_of(make, seed=0):
    rng = random.Random(seed)
    return [make(lambda: rng.randbytes(4).hex()) for _ in range(RUNS)]


@pytest.mark.parametrize("kind", MAKERS)
def test_after_the_advice_any_value_is_green_and_any_edit_of_a_stable_part_is_red(kind):
    rng = random.Random(kind)
    for frame in FRAMES:
        start, end = frame.format("\0").split("\0")

        def output(start=start, end=end):
            return {"steps": [start + end, start + MAKERS[kind](rng) + end]}

        entries = propose([output() for _ in range(RUNS)])
        assert len(entries) == 1, frame
        baseline = drop_ignored(output(), entries)
        assert drop_ignored(baseline, entries) == baseline
        for _ in range(100):
            assert drop_ignored(output(), entries) == baseline, entries
        stable = start + "\0" + end
        for position in set(range(len(stable))) - {len(start)}:
            edited = (
                stable[:position] + rng.choice("5c%".replace(stable[position], "")) + stable[position + 1 :]
            )
            changed = output(*edited.split("\0"))
            changed["steps"][0] = start + end
            assert drop_ignored(changed, entries) != baseline, (entries, edited)


@pytest.mark.parametrize(
    ("make", "entries"),
    [
        (lambda tag: f"Done in job {tag()}.", ["$ ~ job {hex:4-8}"]),
        (lambda tag: {"a": f"job{tag()}cafe"}, ["a ~ job{hex:8}cafe"]),
        (lambda tag: {"a": f"/x/{tag()}/items/{tag()}"}, ["a ~ x/{hex:4-8}/items/{hex:4-8}"]),
        (lambda tag: {"a": f"job {tag()} of run {tag()}"}, ["a ~ job {hex:4-8}", "a ~ run {hex:4-8}"]),
        (lambda tag: {"a": f"old job 0badf00d, new job {tag()}"}, ["a ~ new job {hex:4-8}"]),
        (lambda tag: {"a.b": {"*": tag()}}, ['["a.b"]["*"] ~ {hex:4-8}']),
        (lambda tag: {"results": [{"url": "a", "t": tag()}]}, ["results.*.t ~ {hex:4-8}"]),
        (lambda tag: {"ids": [tag(), tag(), "word"]}, ["ids.* ~ {hex:4-8}"]),
        (lambda tag: {"ids": [tag(), "0badf00d", tag()]}, ["ids.0 ~ {hex:4-8}", "ids.2 ~ {hex:4-8}"]),
        (lambda tag: {"a": json.dumps({"id": tag()})}, ['a ~ id": "{hex:4-8}']),
        (lambda tag: tag(), []),
        (lambda tag: [f"doc {tag()}"], []),
        (lambda tag: {"results": [{"url": f"http://e/?t={tag()}"}]}, []),
        (lambda tag: {tag(): 1}, []),
        (lambda tag: {"a": "Be polite." if tag() < "8" else "Be honest."}, []),
        (lambda tag: {"a": "0badf00d" if tag() < "8" else "deadbeef"}, []),
        (lambda tag: {"a": " ".join(["word"] * int(tag()[0], 16))}, []),
    ],
)
def test_the_narrowest_entry_or_none(make, entries):
    assert propose(runs_of(make)) == entries


def test_what_the_replays_agree_on_is_a_real_difference():
    assert propose([{"reranked": 1}, *[{"reranked": 5}] * RUNS]) == []
    live, replayed = ({"body": {"doc": str(uuid.UUID(int=n))}} for n in (1, 2))
    assert propose([live, *[replayed] * RUNS], for_requests=True) == []


def test_the_time_and_a_signature_in_a_request_are_settled_though_replays_agree():
    live = {"query": {"at": str(NOW), "sig": "0123456789abcdef" * 2}}
    replayed = {"query": {"at": str(NOW + 1), "sig": "fedcba9876543210" * 2}}
    assert propose([live, *[replayed] * RUNS], for_requests=True) == ["at ~ {number}", "sig ~ {hex:28-32}"]


def test_one_entry_serves_cases_whose_words_and_positions_differ():
    tea = runs_of(lambda tag: {"m": [f"tea {tag()}"]})
    coffee = runs_of(lambda tag: {"m": ["hello", f"coffee {tag()}"]})
    assert propose(tea, coffee) == ["m.* ~ {hex:4-8}"]


def test_an_entry_must_be_safe_for_the_other_cases_and_engines():
    runs = runs_of(lambda tag: {"query": {"id": tag()}})
    assert propose(runs, for_requests=True, stable=[{"body": {"doc": {"id": "0badf00d"}}}]) == [
        "id ~ {hex:4-8}"
    ]
    assert propose(runs, for_requests=True, stable=[{"body": {"id": "0badf00d"}}]) == []


def test_a_count_beside_the_time_is_not_taken_for_a_time():
    live, replayed, skewed = ({"body": f"top {top} after {ms}"} for top, ms in ((1, 90), (5, 20), (4, 130)))
    samples = Samples("one", [live, *[replayed] * RUNS], is_studied=True, skewed=[skewed])
    assert list(Rules(SUITE, [samples], for_requests=True).propose()) == ["$ ~ after {number}"]


def test_a_stable_time_beside_an_unstable_one_stays_visible():
    runs = [{"a": f"open at 09:00:00, asked at 17:00:0{run}"} for run in range(RUNS)]
    assert propose(runs) == ["a ~ asked at {time}"]
