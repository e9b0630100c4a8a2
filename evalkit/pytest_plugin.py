"""`pytest --evalkit`, and cassettes for ordinary tests.

pytest loads this file in every run, so the work is in `pytest_items` and `pytest_cassettes`. Where another
plugin or the project has one of our names already, that name stays theirs.
"""

# Old versions of pytest lack the names in the annotations, and must load this file all the same.
from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import Any

import pytest

_RECORD_FLAG = "--record-cassettes"
_MARKER_HELP = "(name, **settings): evalkit answers the test's calls from a cassette"


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the `--evalkit`, `--evalkit-tag` and `--evalkit-variant` flags."""
    parser.addoption("--evalkit", action="store_true", help="also run each evalkit case as a test")
    parser.addoption(
        "--evalkit-tag",
        action="append",
        default=[],
        metavar="T",
        help="run only the cases with this tag (repeatable)",
    )
    parser.addoption(
        "--evalkit-variant",
        action="append",
        default=[],
        metavar="NAME",
        help="run the cases of this variant, in place of those of `default` (repeatable)",
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(parser: Any) -> Generator[None, Any, None]:
    """Add the flag that records, once the others have added theirs."""
    yield
    groups = [*getattr(parser, "_groups", ()), getattr(parser, "_anonymous", None)]
    taken = {name for group in filter(None, groups) for option in group.options for name in option.names()}
    parser.addoption(
        *(flag for flag in (_RECORD_FLAG, "--evalkit-record") if flag not in taken),
        dest="evalkit_record",
        choices=("none", "missing", "all"),
        help="which calls of the tests with an evalkit cassette to send and store (default: none)",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Load the rest of the plugin if it was asked for."""
    if record := config.getoption("evalkit_record", None):
        from evalkit.api import use_cassette

        earlier, use_cassette.default_record = use_cassette.default_record, record
        config.add_cleanup(lambda: setattr(use_cassette, "default_record", earlier))
    if any(map(config.getoption, ("evalkit", "evalkit_tag", "evalkit_variant"))):
        from evalkit.pytest_items import Plugin

        config.addinivalue_line("markers", "evalkit: a case of an evalkit suite")
        config.pluginmanager.register(Plugin(config), "evalkit-items")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Take the marker and the fixture `cassette`, unless they are somebody else's."""
    config = session.config
    others = [line for line in config.getini("markers") if "evalkit" not in line]
    is_taken = "cassette" in {line.partition(":")[0].partition("(")[0].strip() for line in others}
    markers = ("evalkit_cassette",) if is_taken else ("evalkit_cassette", "cassette")
    for name in markers:
        config.addinivalue_line("markers", f"{name}{_MARKER_HELP}")
    config.pluginmanager.register(Cassettes(markers), "evalkit-cassettes")
    plugins = [each for name, each in config.pluginmanager.list_name_plugin() if "conftest" not in name]
    if not any("cassette" in dir(plugin) for plugin in plugins):  # a conftest's fixture overrides ours anyway
        config.pluginmanager.register(ShortName(), "evalkit-cassette-fixture")


class Cassettes:
    """Gives a cassette to each test that has the marker or the fixture."""

    def __init__(self, markers: tuple[str, ...]) -> None:
        self._markers = markers
        self._in_use: dict[object, Any] = {}  # by test

    @pytest.fixture(autouse=True)
    def _evalkit_marker(self, request: pytest.FixtureRequest) -> None:
        if self._markers_of(request.node):
            request.getfixturevalue("evalkit_cassette")

    @pytest.fixture
    def evalkit_cassette(
        self, request: pytest.FixtureRequest, evalkit_cassette_settings: Any
    ) -> Iterator[Any]:
        """Answer the test's calls from its cassette."""
        from evalkit.pytest_cassettes import CassetteOfTest

        test = request.node
        self._in_use[test] = CassetteOfTest(test, self._markers_of(test), evalkit_cassette_settings)
        yield self._in_use[test].cassette
        self._in_use.pop(test).close()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """Fail a test whose calls have missed, whatever it made of that."""
        outcome = yield
        if item in self._in_use and not outcome.excinfo:
            self._in_use[item].hear(outcome.get_result())

    def pytest_report_header(self) -> list[str]:
        """Say so where the short marker does nothing of ours."""
        if "cassette" in self._markers:
            return []
        return ["evalkit: the marker `cassette` is declared elsewhere, so evalkit's is `evalkit_cassette`"]

    def _markers_of(self, test: Any) -> list[Any]:
        return [marker for marker in test.iter_markers() if marker.name in self._markers]


class ShortName:
    """The usual name of the fixture. cassetter has one of that name, which it runs for every test."""

    @pytest.fixture
    def cassette(self, evalkit_cassette: Any) -> Any:
        """Answer the test's calls from its evalkit cassette."""
        return evalkit_cassette


@pytest.fixture
def evalkit_cassette_settings() -> dict[str, Any]:
    """Return the settings that every test's cassette starts from. Override this in a conftest.py."""
    return {}
