"""A race keeps its recorded winners while the code's waits are the same, and else follows the clock."""

import re
from pathlib import Path

import pytest
from support.project import Project
from support.scenarios import answer, write_scenarios
from support.server import Server

from evalkit.cassette import store

pytestmark = pytest.mark.xdist_group("close races")

PROGRAM = (Path(__file__).parent / "programs" / "close_races.py").read_text(encoding="utf-8")
NAMES = re.findall(r"^(?:async )?def (\w+)\(\)", PROGRAM, re.MULTILINE)
RECORDED = {
    "first_completed": "winner",
    "won_by_computing": ["winner"],
    "async_first_completed": "winner",
    "async_won_by_computing": ["winner"],
    "late_by_computing": [],
    "cancelled_in_the_queue": True,
    "bare_threads": ["winner", "quick"],
    "given_up": "gave up",
}


class Races:
    def __init__(self, root):
        self.project = Project(root)
        write_scenarios(self.project, PROGRAM, NAMES, "timeout = 30")
        with Server({"/": answer}) as server:
            self.env = {"URL": server.url}
            self.project.evalkit("record", "-j2", env=self.env)
        self.code = self.project.read("app.py")

    def changes_with(self, **constants):
        """Return the output, or "stale", of each case that is not as recorded with these constants."""
        code = self.code
        for name, value in constants.items():
            code, count = re.subn(rf"^{name} = .*", f"{name} = {value!r}", code, flags=re.MULTILINE)
            assert count == 1
        self.project.write("app.py", code)
        cases = self.project.cases("replay", env=self.env)
        outputs = {
            name: "stale" if case["verdict"] == "stale" else case["output"] for name, case in cases.items()
        }
        return {name: output for name, output in outputs.items() if output != RECORDED[name]}


@pytest.fixture(scope="module")
def races(tmp_path_factory):
    return Races(tmp_path_factory.mktemp("close_races"))


def test_unchanged_code_has_the_recorded_outcomes(races):
    assert races.changes_with() == {}


def test_so_has_a_race_that_is_delayed_as_a_whole(races):
    assert races.changes_with(BEFORE_THE_RACE=7, BEFORE_EACH_RUNNER=3) == {}


def test_so_has_one_whose_loser_is_later_and_whose_deadline_is_shorter(races):
    assert races.changes_with(LOSER_DELAY=0.02, DEADLINE=0.025) == {}


def test_a_winner_that_is_3_ms_later_loses(races):
    calls = store.load(races.project.root / "cassettes/s/bare_threads.yaml").calls
    quick, winner = sorted(calls, key=lambda call: call.request.url)
    changes = races.changes_with(WINNER_DELAY=0.003)
    bare_threads = changes.pop("bare_threads", None)
    if quick.timing.latency + quick.timing.transfer < winner.timing.latency:  # unless the machine stalled
        assert bare_threads == ["quick", "winner"]
    assert changes == {
        "first_completed": "loser",
        "won_by_computing": ["quick"],
        "async_first_completed": "loser",
        "async_won_by_computing": ["quick"],
    }


def test_a_loser_a_deadline_and_a_cancellation_that_move_by_3_ms_change_the_outcome(races):
    assert races.changes_with(LOSER_DELAY=0.009, DEADLINE=0.033, CANCEL_AFTER=0.012) == {
        "first_completed": "loser",
        "async_first_completed": "loser",
        "late_by_computing": ["quick"],
        "cancelled_in_the_queue": False,
        "given_up": "stale",
    }


@pytest.mark.parametrize("edit", [{"BEFORE_THE_WAIT": 0.025}, {"RETURN_WHEN": "ALL_COMPLETED"}])
def test_a_wait_that_begins_or_ends_later_gets_every_future_that_is_done(races, edit):
    assert races.changes_with(**edit)["won_by_computing"] == ["quick", "winner"]
