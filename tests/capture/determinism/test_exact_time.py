"""A case's time on the replay's clock depends on the program alone, or else is not given."""

import re
import sys
from pathlib import Path

import pytest
from support.project import Project
from support.scenarios import write_scenarios

pytestmark = [
    pytest.mark.xdist_group("exact time"),
    pytest.mark.skipif(sys.platform != "linux", reason="the program runs `uname`, and exhausts threads"),
]

PROGRAM = (Path(__file__).parent / "programs" / "exact_time.py").read_text(encoding="utf-8")
NAMES = re.findall(r"^(?:async )?def (\w+)\(\)", PROGRAM, re.MULTILINE)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("exact_time"))
    write_scenarios(project, PROGRAM, NAMES, "timeout = 40")
    project.evalkit("record", "-j2")
    return project


@pytest.fixture(scope="module")
def latencies(project):
    return latencies_of(project)


def latencies_of(project, *args, env=None):
    cases = project.cases("replay", *args, env=env)
    assert [name for name, case in cases.items() if case["verdict"] in ("error", "stale")] == []
    return {name: case["metrics"].get("latency_ms") for name, case in cases.items()}


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("reads_the_clock_on_a_slow_machine", 50, 50),
        ("works_until_a_deadline", 30_000, 32_000),
        ("works_until_a_break", 30_000, 32_000),
        ("finishes_before_its_deadline", 5, 5),
        ("spins_until_a_thread_is_done", 500, 502),
        ("polls_a_future", 500, 501),
        ("polls_a_task", 500, 501),
        ("yields_between_items", 0, 0),
        ("runs_chores", 200, 200),
        ("waits_for_nothing", 0, 0),
        ("cannot_start_a_thread", 200, 200),
        ("shares_two_slots", 1000, 1000),
    ],
)
def test_the_time_follows_from_the_program(latencies, name, least, most):
    assert least <= latencies[name] <= most


@pytest.mark.parametrize("name", ["busy_waits", "runs_a_child", "runs_a_shell"])
def test_there_is_none_where_real_time_had_a_part(latencies, name):
    assert latencies[name] is None


@pytest.mark.large
def test_it_is_the_same_on_a_slow_machine_and_in_a_shared_process(project, latencies):
    project.write("evalkit.toml", project.read("evalkit.toml") + '\nisolation = "worker"\n')
    assert latencies_of(project, "-j1", env={"SLOW": "1"}) == latencies
