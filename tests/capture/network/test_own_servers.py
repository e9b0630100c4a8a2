"""A server that the target starts from the project is code under test. It runs live and at replay."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Server, free_port

PROGRAMS = Path(__file__).with_name("programs")
CHILDREN = {"child_polled_by_http": "a", "child_polled_by_socket": "b"}
IN_PROCESS = {"thread_polled_by_http": "c", "uvicorn_on_uvloop": "d", "task_polled_by_asyncio": "e"}

SCRIPT = f"""
{sys.executable} -S own_api.py $OWN_PORT &
until curl -s -o /dev/null localhost:$OWN_PORT/health; do sleep 0.02; done
curl -s localhost:$OWN_PORT/$1
"""
AT_IMPORT = """
import own_servers
own_servers.start_child()
own_servers.wait_until(lambda: own_servers.ask("health"))
run = own_servers.ask
"""


def check_that_the_server_runs(project, words, **env):
    """Record with several workers, break the server, and see that in each case's output."""
    shutil.copy(PROGRAMS / "own_api.py", project.root)
    with Server({"/": answer}) as engine:
        env |= {"ENGINE": engine.url, "OWN_PORT": str(free_port())}
        project.evalkit("record", "-j", "3", env=env)
    assert len(engine.requests) == len(set(words.values()) - {"d", "e"})
    for name in words:
        assert f":{env['OWN_PORT']}" not in project.read(f"cassettes/s/{name}.yaml")

    project.edit("own_api.py", '"good"', '"broken"')
    cases = project.cases("replay", "-j", "3", env=env)
    assert {name: (case["verdict"], case["output"]) for name, case in cases.items()} == {
        name: ("new", f"broken {word}") for name, word in words.items()
    }
    assert not any(engines for case in cases.values() for engines in case["calls"].values())


def write_program(project, words, settings=""):
    write_scenarios(project, (PROGRAMS / "own_servers.py").read_text(), words, settings)


@pytest.mark.large
def test_children_on_one_port(project):
    write_program(project, CHILDREN)
    check_that_the_server_runs(project, CHILDREN)


@pytest.mark.large
def test_children_are_found_as_on_windows(project):
    code = """
        from evalkit.capture.network import own_servers
        own_servers.ServerSearch.finds = staticmethod(own_servers.is_served_by_child)
    """
    site = project.write("../site/sitecustomize.py", code)
    write_program(project, CHILDREN)
    check_that_the_server_runs(project, CHILDREN, PYTHONPATH=str(site.parent), EVALKIT_SECCOMP="0")


@pytest.mark.large
@pytest.mark.parametrize("seccomp", ["1", "0"])
def test_threads_and_children_where_replays_share_the_network(project, seccomp):
    write_program(project, CHILDREN | IN_PROCESS, 'allow = ["localhost:1"]')
    check_that_the_server_runs(project, CHILDREN | IN_PROCESS, EVALKIT_SECCOMP=seccomp)


@pytest.mark.large
@pytest.mark.parametrize("settings", ["", 'allow = ["localhost:1"]'])
def test_a_child_that_the_import_starts(project, settings):
    shutil.copy(PROGRAMS / "own_servers.py", project.root)
    project.pipeline(AT_IMPORT, [{"id": word, "input": word} for word in "abc"], settings)
    check_that_the_server_runs(project, {word: word for word in "abc"})


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")
def test_a_command_that_starts_its_server(project):
    project.write("search.sh", SCRIPT)
    project.write("evalkit.toml", '[suites.s]\ncommand = ["sh", "search.sh", "{input}"]\n')
    project.write("goldens/s/cases.yaml", json.dumps([{"id": word, "input": word} for word in "abc"]))
    check_that_the_server_runs(project, {word: word for word in "abc"})
