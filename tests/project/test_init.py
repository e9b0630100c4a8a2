import re
import shutil
import subprocess

import pytest

from evalkit.api.init import init
from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.project.cases import add_cases


def snapshot(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def output(project, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.check_output(command, cwd=project.root, text=True).splitlines()


def recipe(project, *target):
    return output(project, "make", "--no-print-directory", "-n", *target)


def test_a_new_project(project):
    project.write("src/myapp/search.py", "raise SystemExit('imported')\ndef run(query, depth=1): ...")
    assert "evalkit record search" in project.evalkit("init", "myapp.search:run").stdout
    (suite,) = load(project.root)
    assert (suite.name, suite.target, suite.python_path) == ("search", "myapp.search:run", ("src",))
    assert [case.input for case in suite.cases] == ["example query"]
    for file, marker in (("evalkit.toml", "#:schema "), ("goldens/search/cases.yaml", "$schema=")):
        schema = project.read(file).splitlines()[0].partition(marker)[2]
        assert ((project.root / file).parent / schema).is_file()
    assert recipe(project) == ["evalkit lint", "evalkit check"]
    assert recipe(project, "record", "replay") == ["evalkit record", "evalkit replay"]

    before = snapshot(project)
    assert "set up already" in project.evalkit("init", "myapp.search:run").stdout
    assert snapshot(project) == before

    output(project, "git", "init", "-q")
    for file in ("cassettes/search/a.yaml", "goldens/search/baseline.json"):
        assert {f"{file}: diff: evalkit", f"{file}: eol: lf"} < set(
            output(project, "git", "check-attr", "-a", file)
        )


def test_what_is_there_is_only_added_to(project):
    project.write("pyproject.toml", "[tool.evalkit.suites.old]\ntarget = 'a:b'  # mine")
    project.write("GNUmakefile", "record := 1\ntest check: ; echo mine")
    project.write("goldens/搜索/cases.csv", "input\nmine\n")
    (project.root / ".gitattributes").write_bytes(b"# caf\xe9\r\n*.png binary\r\n")
    before = snapshot(project)
    setup = init("app:run", suite="搜索", root=project.root)
    after = snapshot(project)
    assert all(after[path].startswith(data) for path, data in before.items())
    assert {path.name for path in after.keys() - before.keys()} == {"settings.json", "cases.json"}
    assert [(suite.name, len(suite.cases)) for suite in load(project.root)] == [("old", 0), ("搜索", 1)]
    assert recipe(project) == recipe(project, "check") == ["echo mine"]
    assert recipe(project, "evalkit-check", "record") == ["evalkit lint", "evalkit check", "evalkit record"]
    assert "make evalkit-check" in setup.notes[1]
    assert init("app:run", suite="搜索", root=project.root).extended == ()


@pytest.mark.parametrize(
    ("signature", "given"),
    [("query, mode, *, n, k=1", {"query": "example", "mode": "example", "n": "example"}), ("", {})],
)
def test_the_starter_case_fits_the_function(project, signature, given):
    project.write("app/__init__.py", f"async def run({signature}): ...")
    init("app:run", root=project.root)
    assert load(project.root)[0].cases[0].input == given


@pytest.mark.parametrize(
    ("target", "suite", "message"),
    [
        ("app.run", None, "a target is module:function"),
        ("src/myapp/search.py:go", None, "evalkit init myapp.search:go"),
        ("app:run", "../x", "cannot name a suite"),
        ("aux:run", None, "Windows reserves"),
        ("app:run", "OLD", "set up already"),
        ("app:run", None, "inline table"),
    ],
)
def test_a_refusal_writes_nothing(project, target, suite, message):
    project.write("evalkit.toml", "suites = {old = {target = 'a:b'}}")
    before = snapshot(project)
    with pytest.raises(EvalkitError, match=message):
        init(target, suite=suite, root=project.root)
    assert snapshot(project) == before


def test_from_init_to_a_first_gate(project):
    project.write("src/myapp/search.py", "def run(query): return query.split()")
    printed = project.evalkit("init", "myapp.search:run").stdout
    for command in re.findall(r"^  evalkit (.+)", printed, re.MULTILINE):
        project.evalkit(*command.split())
    for command in recipe(project, "check"):
        project.evalkit(*command.split()[1:])
    project.edit("src/myapp/search.py", "split()", "split()[::-1]")
    assert project.cases("check", status=2)["example"]["verdict"] == "changed"


def test_the_first_queries_take_the_place_of_the_starter_case(project):
    project.write("search.py", "def run(query): return query.split()")
    project.evalkit("init", "search:run")
    project.evalkit("record", "--queries", "green tea")
    project.evalkit("accept")
    assert list(project.cases("check")) == ["green-tea"]


def test_a_starter_case_that_is_in_use_stays(project):
    project.write("search.py", "def run(query): return query.split()")
    init("search:run", root=project.root)
    project.write("cassettes/search/example.yaml", "")
    suite, _ = add_cases(load(project.root)[0], ["green tea"])
    assert [case.id for case in suite.cases] == ["example", "green-tea"]
