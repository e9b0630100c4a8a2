import os
import sys

import pytest
from hypothesis import settings
from support.project import Project

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# Containers often turn bytecode off, and each of the tests' thousands of processes would then compile evalkit.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# These start first, so that no worker is left alone with a long test at the end.
LONG = (
    "conformance/",
    "install/",
    "capture/test_races",
    "scale/",
    "examples/",
    "manual/",
    "proxy/",
    "runner/",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "large: takes a minute or so; run by `make test-large`")


def pytest_collection_modifyitems(items):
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
