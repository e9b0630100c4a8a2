"""`--isolation worker`: nothing that one case leaves in a shared process is reported or stored."""

import json

from support.project import Project

APP = """
    import os

    seen = []

    def run(query):
        seen.append(query)
        with open("out/runs.log", "a") as log:
            print(query, os.getpid(), file=log)
        if query == "raises" and len(seen) > 1:
            raise RuntimeError("not alone")
        return {"seen": len(seen) if query.startswith("leaky") else 0, "edited": False}
"""
NAMES = ["calm1", "calm2", "leaky1", "leaky2", "raises"]


def runs(project: Project):
    log = project.root / "out/runs.log"
    lines = [line.split() for line in log.read_text().splitlines()]
    log.unlink()
    return lines


def test_what_differs_is_run_again_alone_and_what_is_stored_is_isolated(project):
    settings = 'isolation = "worker"\nshare = ["./out/"]'
    project.pipeline(APP, [{"id": name, "input": name} for name in NAMES], settings)
    for command in (["record"], ["accept", "--isolation", "worker"], ["replay", "--save-baseline", "b.json"]):
        project.evalkit(*command, "-j1")
        pids = [pid for _, pid in runs(project)]
        assert len(set(pids)) == len(pids), command
    assert json.loads(project.read("goldens/s/baseline.json"))["cases"]["leaky2"]["output"]["seen"] == 1

    assert {case["verdict"] for case in project.cases("check", "-j1").values()} == {"same"}
    lines = runs(project)
    assert [name for name, _ in lines] == [*NAMES, *NAMES[2:]]
    assert len({pid for _, pid in lines}) == 4

    project.edit("app.py", '"edited": False', '"edited": query == "leaky2"')
    shared = project.cases("check", "-j1", status=2)
    assert shared == project.cases("check", "--isolation", "fork", status=2)
    assert shared["leaky2"]["output"] == {"seen": 1, "edited": True}
