"""Races and time, through the command.

`record` exits 0 only if each replay equals its live run, so every scenario here is checked against that.
"""

import itertools
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.project import Project
from support.scenarios import answer, write_scenarios
from support.server import Server

pytestmark = pytest.mark.xdist_group("races")

PROGRAM = (Path(__file__).parent / "programs" / "races_and_time.py").read_text(encoding="utf-8")
NAMES = re.findall(r"^(?:async )?def (\w+)\(\)", PROGRAM, re.MULTILINE)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("races"))
    write_scenarios(project, PROGRAM, NAMES, "timeout = 30\nengine_concurrency = 200")
    pauses, numbers = iter([30]), itertools.count(1)
    with Server(
        {
            "/": answer,
            "/next": lambda _: next(numbers),
            "/slow-once": lambda request: request.wait(next(pauses, 0)) or "ok",
        }
    ) as server:
        env = {"URL": server.url}
        project.evalkit("record", "-j4", env=env)
        first_key = project.cases("replay", "--case=randomness", env=env)["randomness"]["output"][0]
        project.evalkit("record", "--case=randomness", env=env)
    project.evalkit("accept", env=env)

    def replay_with(*edits):
        """Return the cases of a replay of the program with these edits."""
        code = project.read("app.py")
        for old, new in edits:
            project.edit("app.py", old, new)
        try:
            return project.cases("replay", env=env)
        finally:
            project.write("app.py", code)

    return SimpleNamespace(
        project=project,
        env=env,
        server=server,
        replay_with=replay_with,
        first_key=first_key,
        cases=replay_with(),
    )


@pytest.mark.large
def test_every_replay_is_the_same(recorded):
    assert {name: case["reasons"] for name, case in recorded.cases.items() if case["verdict"] != "same"} == {}
    recorded.project.evalkit("check", "-j5", env=recorded.env)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("dropped_at_the_deadline", ["fast"]),
        ("late_because_of_computing", "too late"),
        ("bare_threads", ["b", "c", "a"]),
        ("polling_for_a_thread", ["a"]),
        ("thirty_two_posts", [str(n) for n in range(32)]),
        ("async_deadline", ["fast", "", "thread"]),
        ("timeout_then_retry", [1, "ok"]),
        ("slow_answer", "slow"),
        ("alarms", ["rang", "slow"]),
    ],
)
def test_outputs(recorded, name, output):
    assert recorded.cases[name]["output"] == output


def test_a_thread_that_outlives_its_case_calls_no_one(recorded):
    assert not [request for request in recorded.server.requests if request.query.get("name") == "ghost"]


def test_two_recordings_never_share_an_idempotency_key(recorded):
    keys = [
        request.headers["Idempotency-Key"]
        for request in recorded.server.requests
        if "Idempotency-Key" in request.headers
    ]
    assert keys == [recorded.first_key, recorded.cases["randomness"]["output"][0]]
    assert keys[0] != keys[1]


def test_the_date_is_the_recordings(recorded):
    name = "cassettes/s/telling_the_time.yaml"
    text = recorded.project.read(name)
    recorded.project.write(name, re.sub(r'recorded: "\d{4}-\d\d-\d\d', 'recorded: "2019-03-04', text))
    cases = recorded.project.cases("replay", "--case=telling_the_time", env=recorded.env)
    output = cases["telling_the_time"]["output"]
    recorded.project.write(name, text)
    assert (output["year"], output["now"][:10]) == (2019, "2019-03-04")
    assert output["elapsed"] >= 0.05


@pytest.fixture(scope="module")
def changed(recorded):
    """The cases of one replay, with every constant of the program changed."""
    return recorded.replay_with(
        ("BACK_OFF = 0.01", "BACK_OFF = 600"),  # far past the case's limit, if it took real time
        ('list("abcdef")', 'list("fedcba")'),
        ("DELAY = 0", "DELAY = 0.9"),
        ("DEADLINE = 1.0", "DEADLINE = 3.0"),
        ("CLIENT_TIMEOUT = 0.3", "CLIENT_TIMEOUT = 0.4"),
        ("PATIENT_TIMEOUT = 20", "PATIENT_TIMEOUT = 0.1"),
    )


@pytest.mark.parametrize("name", ["deadline_loops", "sleeping_under_a_lock"])
def test_a_longer_back_off_costs_no_real_time(recorded, changed, name):
    assert changed[name]["output"] == recorded.cases[name]["output"]
    assert changed[name]["metrics"]["latency_ms"] >= 1_200_000


@pytest.mark.parametrize("name", ["finishing_order", "first_wins", "async_order"])
def test_work_that_starts_in_another_order_has_the_same_winners(changed, name):
    assert changed[name]["verdict"] == "same"


@pytest.mark.parametrize("name", ["dropped_at_the_deadline", "async_deadline", "timeout_then_retry"])
def test_waiting_longer_for_a_call_that_never_answered_is_stale(changed, name):
    assert changed[name]["verdict"] == "stale"
    assert "now waits longer" in json.dumps(changed[name])


def test_a_time_out_below_the_recorded_latency_is_raised(changed):
    assert changed["slow_answer"]["output"] == "timed out"


def test_an_alarm_before_the_recorded_answer_rings(changed):
    assert changed["alarms"]["output"] == ["rang", "rang"]


def test_a_recorded_winner_that_is_delayed_loses(changed):
    assert changed["quickest"]["output"] == "slow"


def test_changed_code_causes_no_error(changed):
    assert [name for name, case in changed.items() if case["verdict"] == "error"] == []


def test_a_recorded_winner_that_now_waits_for_the_caller_does_not_hang(recorded):
    old = "return [future.result() for future in as_completed([pool.submit(get, name) for name in ENGINES])]"
    winner = recorded.cases["finishing_order"]["output"][0]
    new = f"""go = threading.Event()
        ask = lambda name: get(name) if name != {winner!r} else go.wait() and get(name)
        futures = [pool.submit(ask, name) for name in ENGINES]
        return [(future.result(), go.set())[0] for future in as_completed(futures)]"""
    output = recorded.replay_with((old, new))["finishing_order"]["output"]
    assert output[0] != winner
    assert sorted(output) == list("abcdef")
