"""`use_cassette` patches the process that it runs in, so its tests get a pytest of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.postgres import running_postgres
from support.project import REPOSITORY
from support.redis_server import RedisServer

PROGRAMS = Path(__file__).with_name("programs")


def run_pytest(*args, cwd, status=0, env=()):
    """Run pytest with no plugin but ours and those named, and with every warning an error."""
    command = [sys.executable, "-m", "pytest", "-p", "evalkit.pytest_plugin", "-W", "error", "--assert=plain"]
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(REPOSITORY / "tests"), **dict(env)}
    done = subprocess.run(
        [*command, "-p", "no:cacheprovider", "--tb=short", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy(project, program):
    project.write("pyproject.toml", "")
    project.write(f"test_{program}.py", (PROGRAMS / f"{program}.py").read_text("utf-8"))


def test_blocks_and_decorators(project):
    copy(project, "in_process")
    run_pytest(cwd=project.root)


def test_the_marker_the_fixture_and_the_commands(project, git):
    from support.server import Server

    copy(project, "marked")
    with Server({"*": lambda request: request.query}) as server:

        def run(*args, status=0, word="tea"):
            return run_pytest(*args, cwd=project.root, status=status, env={"URL": server.url, "WORD": word})

        assert "14 passed" in run("--record-cassettes=missing")
        names = sorted(path.name for path in (project.root / "cassettes/test_marked").iterdir())
        assert len({name.lower() for name in names}) == 14
        assert {"TestShop.test_in_class.yaml", "test_ids[tea].yaml", "named.yaml"} < set(names)
        git.commit()

        server.requests.clear()
        printed = run("-rfE", word="coffee", status=1)
        assert "4 failed, 10 passed in" in printed
        assert printed.count("~ query.q: ") >= 4
        assert server.requests == []
        run("--record-cassettes", "all", "-k", "swallows", word="coffee")

    changed = "cassettes/test_marked/test_swallows.yaml"
    assert "q=coffee" in project.evalkit("show", changed).stdout
    assert "coffee" in project.evalkit("diff").stdout
    project.pipeline("")
    project.edit(changed, "q=coffee", "api_key=Zq8vN3xT7bLw2RkD9fHs5JmC")
    (project.root / "cassettes/test_marked/named.yaml").unlink()
    printed = project.evalkit("diff", "./cassettes").stdout
    assert "named.yaml" in printed and "test_swallows.yaml" in printed
    assert f"{changed}:" in project.evalkit("lint", ".", status=2).stdout


def test_names_that_are_somebody_elses_stay_theirs(project):
    conftest = """
        import pytest

        def pytest_addoption(parser):
            parser.addoption("--record-cassettes", action="store_true")

        def pytest_configure(config):
            config.addinivalue_line("markers", "cassette(speed): ours")

        @pytest.fixture
        def cassette():
            return "ours"
    """
    test = """
        import sys, pytest

        @pytest.mark.cassette(speed=2)
        def test_it(cassette, request):
            assert cassette == "ours" and request.config.option.record_cassettes is True
            assert [name for name in sys.modules if name.startswith("evalkit.")] == ["evalkit.pytest_plugin"]
    """
    project.write("conftest.py", conftest)
    project.write("test_it.py", test)
    assert "`evalkit_cassette`" in run_pytest("--record-cassettes", "--strict-markers", cwd=project.root)


def test_a_plugin_that_runs_its_own_cassette_for_every_test(project):
    project.write("theirs.py", "import pytest\n@pytest.fixture(autouse=True)\ndef cassette(): return 7")
    project.write("test_it.py", "def test_it(cassette): assert cassette == 7")
    run_pytest("-p", "theirs", cwd=project.root)


@pytest.mark.large
def test_under_xdist(project):
    from support.server import Server

    copy(project, "marked")
    with Server({"*": lambda request: request.query}) as server:
        options = {"cwd": project.root, "env": {"URL": server.url, "WORD": "tea"}}
        run_pytest("-p", "xdist.plugin", "-n2", "--record-cassettes=all", **options)
    assert "14 passed" in run_pytest(**options)
    options["env"]["WORD"] = "coffee"
    assert "4 failed, 10 passed in" in run_pytest("-p", "xdist.plugin", "-n2", status=1, **options)


@pytest.mark.large
def test_databases_in_any_order_and_offline(project):
    copy(project, "databases")
    with running_postgres() as postgres, RedisServer() as redis:
        env = {"DATABASE": postgres.url, "REDIS": redis.url}
        run_pytest("--record-cassettes=all", cwd=project.root, env=env)
        run_pytest(cwd=project.root, env=env)
    run_pytest("-k", "not live", cwd=project.root, env=env)
    run_pytest("-k", "second", cwd=project.root, env=env)


def test_tests_move_over_from_pytest_recording(project):
    from interop.sample_files import interaction, vcr

    project.write("pyproject.toml", "")
    tests = """
        import os, pytest, requests

        @pytest.mark.cassette()
        @pytest.mark.parametrize("word", ["green tea", "A/B", "a/b"])
        def test_find(word):
            requests.get("http://shop.test/", params={"api_key": os.environ["SHOP_API_KEY"]})
    """
    project.write("test_shop.py", tests)
    filtered = vcr(interaction({"uri": "http://shop.test/"}))
    for name in ("green tea", "A-B"):
        project.write(f"cassettes/test_shop/test_find[{name}].yaml", filtered)
    converted = project.evalkit("import", "--in-place", "cassettes", "--key", "SHOP_API_KEY")
    assert "`pytest.mark.cassette`" in converted.stdout
    assert 'pass ignore_request=["api_key"]' in run_pytest("-k", "green", cwd=project.root, status=1)

    project.edit("test_shop.py", "cassette()", 'cassette(ignore_request=["api_key"])')
    assert "2 passed" in run_pytest("--deselect", "test_shop.py::test_find[a/b]", cwd=project.root)

    # This name would be that of test_find[a-b], whose file must not be taken.
    folder = project.root / "cassettes/test_shop"
    (folder / "test_find[A-B].yaml").rename(folder / "test_find[a-b].yaml")
    printed = run_pytest(cwd=project.root, status=1)
    assert "2 failed, 1 passed" in printed and "KeyError: 'SHOP_API_KEY'" in printed
    assert printed.count("there is no cassette cassettes/test_shop/test_find-") == 2
