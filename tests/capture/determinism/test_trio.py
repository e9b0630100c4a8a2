"""Programs on trio, which runs on the replay's clock as asyncio does."""

from pathlib import Path

from support.scenarios import answer, write_scenarios
from support.server import Server

PROGRAM = (Path(__file__).parent / "programs" / "on_trio.py").read_text(encoding="utf-8")


def test_a_program_on_trio_records_and_replays_offline(project):
    write_scenarios(project, PROGRAM, ["in_a_nursery", "with_a_deadline", "polling"], "timeout = 30")
    with Server({"/": answer}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)

    cases = project.cases("replay", env=env)
    assert [name for name, _ in cases["in_a_nursery"]["output"]] == ["a", "b", "c"]
    assert cases["with_a_deadline"]["output"] == "thread"
    assert cases["polling"]["output"] == "done"
    assert cases["polling"]["metrics"]["latency_ms"] >= 100
