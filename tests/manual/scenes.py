"""What a reader of each page has at hand. A scene sets that up, yields, and then checks what was done.

It may yield a free port, which then replaces the tutorial's.
"""

import asyncio
import json
import os
import shlex
import shutil
import site
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import contextmanager

import pytest
from interop.sample_files import URL, interaction, vcr
from interop.test_replay_eval import SEARCH, case, golden
from manual.pages import PAGES
from manual.steps import TUTORIAL_PORT, in_background
from remote.test_cluster import WORKERS
from support.examples import copy_examples
from support.postgres import Postgres
from support.project import REPOSITORY, Project
from support.server import Server

from examples.databases import programs

SCENES = {}


def scene(*places):
    """A place is a page, or `page#anchor` for a section that starts from somewhere else."""

    def register(function):
        SCENES.update(dict.fromkeys(places, contextmanager(function)))
        return function

    return register


def copy(project, *names):
    for name in names:
        source, target = REPOSITORY / name, project.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def add_makefile(project):
    """With the tests' own environment standing in for the .venv that make would install."""
    copy(project, "Makefile", "pyproject.toml", "requirements-dev.lock", "benchmarks/requirements.txt")
    project.write(".venv/bin/python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n').chmod(0o755)
    for stamp in "pyvenv.cfg", ".gate", ".dev":
        project.write(f".venv/{stamp}", "")


def add_search(project, server):
    code = f"import requests\nrun = lambda query: requests.get({server.url!r}, {{'q': query}}).json()\n"
    project.write("myapp/search.py", code)


def search_engine():
    return Server({"/": lambda request: [{"id": word} for word in request.query["q"].split()]})


@scene("ablate.md", "judge.md", "pytest.md", "python.md", "reports.md")
def a_clone(project, monkeypatch):
    copy(project, "evalkit.toml", "examples", "goldens", "cassettes")
    add_makefile(project)
    yield


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


@scene("tutorial.md")
def an_empty_folder(project, monkeypatch):
    project.root.mkdir(exist_ok=True)
    yield free_port()


@scene("README.md")
def the_engine_of_the_tutorial(project, monkeypatch):
    port = free_port()
    project.write("engine.py", PAGES["tutorial.md"].written_in("python")[0].replace(TUTORIAL_PORT, port))
    with in_background("python engine.py", project.root):
        yield port


@scene("search.md")
def the_metasearch_on_free_ports(project, monkeypatch):
    examples = copy_examples(project.root, monkeypatch, ["metasearch"])
    examples.record("metasearch")
    subprocess.run(["evalkit", "accept"], cwd=project.root, check=True)
    yield


@scene("README.md#run-the-examples-and-the-tests", "gate.md", "scale.md")
def the_metasearch(project, monkeypatch):
    """One suite is quicker, and `make test` ends with the gate on all of them."""
    add_makefile(project)
    copy(project, "examples", "goldens/metasearch", "cassettes/metasearch")
    settings = (REPOSITORY / "evalkit.toml").read_text(encoding="utf-8")
    project.write("evalkit.toml", settings.partition("[suites.rag_agent]")[0])
    yield


@scene("scale.md#a-dask-cluster")
def a_cluster_on_loopback(project, monkeypatch):
    pytest.importorskip("distributed")
    script = project.root.with_name("workers.py")
    script.write_text(WORKERS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], cwd=script.parent, **pipes) as cluster:
        monkeypatch.setenv("SCHEDULER", cluster.stdout.readline().split()[0])
        yield from the_metasearch(project, monkeypatch)


@scene("review.md")
def a_clone_with_an_edited_cassette(project, monkeypatch):
    copy(project, "evalkit.toml", "examples", "goldens", "cassettes", ".gitignore")
    project.write(".gitattributes", "cassettes/**/*.yaml diff=evalkit\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for command in "init", "add .", "-c user.name=test -c user.email=test@example.com commit -m Start":
        subprocess.run(["git", *command.split()], cwd=project.root, check=True, capture_output=True)
    project.edit("cassettes/metasearch/keep-tea.yaml", "Storing tea leaves", "Storing loose tea")
    yield
    shown = subprocess.check_output(["git", "diff"], cwd=project.root, encoding="utf-8")
    assert shown.startswith("changed cassettes/metasearch/keep-tea.yaml")


@scene("examples.md")
def the_examples_on_free_ports_and_a_tiny_collection(project, monkeypatch):
    copy_examples(project.root, monkeypatch)
    add_makefile(project)
    project.write("tiny/docs.jsonl", json.dumps({"id": "1", "title": "Wings", "text": "Lift of a wing"}))
    project.write("tiny/queries.jsonl", json.dumps({"id": "1", "input": "wing lift"}))
    project.write("tiny/qrels.txt", "1 0 1 3\n")
    monkeypatch.setenv("CRANFIELD", "tiny")
    yield
    assert "Lift of a wing" in project.read("scratch/cranfield/cassettes/cranfield/1.yaml")


@scene("development.md")
def a_makefile(project, monkeypatch):
    add_makefile(project)
    yield


@scene("README.md#install")
def an_environment_of_its_own(project, monkeypatch):
    """The dependencies are there already; tests/install starts from nothing."""
    copy(project, "pyproject.toml", "README.md", "evalkit")
    clone = project.root.rename(project.root.with_name("evalkit"))
    venv = clone.with_name("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = f'#!/bin/sh\nexec {shlex.quote(str(venv / "bin" / "python"))} -m pip "$@"\n'
    Project(venv).write("bin/pip", pip).chmod(0o755)
    packages = sysconfig.get_path("purelib", vars={"base": venv})
    (venv / packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)
    project.root.mkdir()
    yield
    assert (venv / packages / "evalkit").is_dir()


@scene("settings.md")
def a_program(project, monkeypatch):
    project.write("myapp/search.py", "def run(query):\n    return [query]\n")
    yield
    for name in "evalkit.toml", "goldens/search/cases.yaml", "Makefile", ".gitattributes", "goldens/.schemas":
        assert (project.root / name).exists()


@scene("record.md")
def a_suite_with_a_live_engine(project, monkeypatch):
    with search_engine() as server:
        add_search(project, server)
        settings = f'[suites.search]\ntarget = "myapp.search:run"\nengines.wiki = "{server.url}"\n'
        project.write("evalkit.toml", settings)
        project.write("goldens/search/cases.yaml", "- green tea\n")
        yield
    assert "a+new+query" in project.read("cassettes/search/a-new-query.yaml")


@scene("import-export.md", "from-vcrpy.md")
def a_vcrpy_cassette(project, monkeypatch):
    project.write("evalkit.toml", '[suites.search]\ntarget = "app:run"\nqrels = "labels.txt"\n')
    project.write("labels.txt", "tea 0 b 1\n")
    project.write("app.py", f"import requests\nrun = lambda query: requests.get({URL!r}).json()\n")
    project.write("tests/cassettes/tea.yaml", vcr(interaction(body={"string": '["a", "b"]'})))
    yield
    assert project.cases("replay")["tea"]["output"] == ["a", "b"]


@scene("from-replay-eval.md")
def a_replay_eval_project(project, monkeypatch):
    project.write("evalkit.toml", *PAGES["from-replay-eval.md"].written_in("toml"))
    project.write("scripts/search.py", SEARCH)
    project.write("scripts/pipeline.py", "from search import run\n")
    project.write("scripts/route.py", "def route_query(query):\n    return {}\n")
    project.write("tests/golden/pipeline_golden.json", golden(case(limit={"min_kept": 2})))
    yield
    assert '"url": "b"' in project.read("goldens/search/baseline.json")


@scene("from-wikieval.md")
def goldens_and_no_settings(project, monkeypatch):
    copy(project, "goldens/wiki")
    yield


def assert_check_fails_as_shown(project, page):
    (shown,) = PAGES[page].written_in("text")
    assert shown in project.evalkit("check", status=2).stdout


@scene("wiki.md")
def a_page_and_its_answer(project, monkeypatch):
    files = {"toml": "evalkit.toml", "markdown": "goldens/faq/refund.md", "json": "answers.json"}
    for language, name in files.items():
        project.write(name, *PAGES["wiki.md"].written_in(language))
    yield
    project.edit("answers.json", "30", "14")
    assert_check_fails_as_shown(project, "wiki.md")


@scene("ci.md")
def a_program_and_its_engine(project, monkeypatch):
    with search_engine() as server:
        add_search(project, server)
        yield
    assert "green-tea" in project.read("goldens/search/baseline.json")


@scene("agents.md")
def an_agent_and_its_model(project, monkeypatch):
    from examples.rag_agent import stand_in

    shutil.copytree(REPOSITORY / "examples" / "rag_agent", project.root / "myapp")
    project.write("goldens/agent/cases.yaml", *PAGES["agents.md"].written_in("yaml"))
    monkeypatch.setenv("RAG_AGENT_PORT", "0")
    monkeypatch.setenv("OPENAI_API_KEY", stand_in.KEY)
    with stand_in.server() as server:
        monkeypatch.setenv("RAG_AGENT_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
    project.edit("myapp/agent.py", "return text + footer", "return text")
    assert_check_fails_as_shown(project, "agents.md")


@scene("databases.md")
def a_service_and_its_database(project, monkeypatch):
    """There is no Redis, since a cache needs none."""
    if programs.missing():
        pytest.skip("PostgreSQL, pgvector or Redis is not installed")
    from examples.hybrid_search.load import load

    shutil.copytree(REPOSITORY / "examples" / "hybrid_search", project.root / "shop")
    with socket.socket() as unused, Postgres() as postgres:
        unused.bind(("127.0.0.1", 0))
        cache = f"redis://127.0.0.1:{unused.getsockname()[1]}"
        project.write("evalkit.toml", *PAGES["databases.md"].written_in("toml"))
        project.edit("evalkit.toml", "redis://localhost:6379", cache)
        monkeypatch.setenv("HYBRID_SEARCH_CACHE_URL", cache)
        monkeypatch.setenv("HYBRID_SEARCH_DATABASE_URL", postgres.url)
        asyncio.run(load(postgres.url, REPOSITORY / "examples" / "metasearch" / "corpus.jsonl"))
        yield
    project.edit("shop/ranking.py", "round(scores[id], 4)", "round(scores[id], 2)")
    assert_check_fails_as_shown(project, "databases.md")
