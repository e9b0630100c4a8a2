import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings
from support.project import Project

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# Containers often turn bytecode off. Each of the tests' thousands of processes would then compile evalkit.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These start first, so that no worker is left alone with a long test at the end.
LONG = (
    "conformance/",
    "install/",
    "capture/determinism/",
    "remote/",
    "examples/",
    "manual/",
    "capture/network/",
    "recording/",
    "runner/",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "large: takes a minute or so; run by `make test-large`")


def shares_a_fixture(item):
    definitions = item._fixtureinfo.name2fixturedefs.values() if isinstance(item, pytest.Function) else ()
    return any(definition[-1].scope in ("module", "class") for definition in definitions)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:  # a file's shared fixture is made in one process, not in each
        if shares_a_fixture(item) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))

    def turn(item):
        return next(
            (at for at, start in enumerate(LONG) if item.nodeid.startswith(f"tests/{start}")), len(LONG)
        )

    items.sort(key=turn)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Two a core, since many tests wait for a time-out."""
    return min(2 * (os.cpu_count() or 1), 8)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def git(project, monkeypatch):
    """Runs real git in the project, which is a new repository, with none of the machine's settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(*args, cwd=project.root):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        done = subprocess.run(["git", *identity, *args], cwd=cwd, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(cwd=project.root):
        run("add", "--all", cwd=cwd)
        run("commit", "--message", "A step", cwd=cwd)

    run("init", "--initial-branch", "main")
    run.commit = commit
    return run


@pytest.fixture
def cassette(project):
    """Writes a cassette of the suite `s`."""
    from evalkit.cassette import writer
    from evalkit.cassette.calls import Cassette

    def write(name, *calls, recorded="2020-01-01T00:00:00.000Z", **more):
        return project.write(
            f"cassettes/s/{name}.yaml", writer.dump(Cassette(calls, recorded=recorded, **more))
        )

    return write
