"""Other programs get their answers at the recorded pace, through the real command."""

import json
import shutil

import pytest
from support.server import Server

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")


@pytest.fixture
def server(monkeypatch):
    def answer(request):
        request.wait(float(request.query["wait"]))
        return request.path

    with Server({"*": answer}) as server:
        monkeypatch.setenv("URL", server.url)
        yield server


def accepted_script(project, script):
    project.write("run.sh", script)
    project.write("evalkit.toml", '[suites.s]\ncommand = ["sh", "run.sh"]\n')
    project.write("goldens/s/cases.yaml", json.dumps([{"id": "one", "input": "q"}]))
    project.evalkit("record")
    project.evalkit("accept")


@pytest.mark.large
def test_a_commands_time_out_fires_unless_the_pace_is_instant(project, server):
    accepted_script(project, 'curl -sS --max-time 30 "$URL/a?wait=0.8"')
    project.edit("run.sh", "30", "0.1")
    assert "timed out" in project.evalkit("check", status=2).stdout
    project.edit("run.sh", "0.1", "0.75")
    project.edit("evalkit.toml", "command", 'pace = "instant"\ncommand')
    project.evalkit("check")


@pytest.mark.large
def test_the_time_out_of_a_functions_child_fires(project, server):
    code = """
        import os, subprocess
        def run(query):
            return subprocess.call(["curl", "-s", "--max-time", "30", os.environ["URL"] + "/a?wait=0.8"])
    """
    project.pipeline(code)
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "30", "0.1")
    assert project.cases("check", status=2)["one"]["output"] == 28


@pytest.mark.large
def test_a_delay_that_flips_a_race_is_seen(project, server):
    accepted_script(project, '(sleep 0; curl -s "$URL/a?wait=0.3") & curl -s "$URL/b?wait=0.6"; wait')
    project.edit("run.sh", "sleep 0", "sleep 0.7")
    assert project.cases("check", status=2)["one"]["output"] == "/b/a"


def test_a_case_that_differs_once_is_run_again_and_one_that_goes_on_differing_fails(
    project, server, tmp_path
):
    once = tmp_path / "once"  # outside the project, where a case's writes would be thrown away
    script = f'curl -s "$URL/a?wait=0"; if [ -e "{once}" ]; then rm "{once}"; echo slow; fi'
    accepted_script(project, script)
    once.touch()
    project.evalkit("check")
    once.touch()
    project.edit("run.sh", "then rm", "then true")
    project.evalkit("check", status=2)


def test_json_that_repeats_a_key_loses_no_value(project, server):
    accepted_script(project, """curl -s -o /dev/null "$URL/a?wait=0"; echo '{"hit": 1, "hit": 2}' """)
    project.edit("run.sh", '"hit": 1', '"hit": 3')
    assert project.cases("check", status=2)["one"]["verdict"] == "changed"
