"""`pytest --evalkit`. pytest loads this file in every run, so the work is in `evalkit.pytest_items`."""

# Old versions of pytest lack the names in the annotations, and must load this file all the same.
from __future__ import annotations

import pytest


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


def pytest_configure(config: pytest.Config) -> None:
    """Load the rest of the plugin if one of them was given."""
    if any(map(config.getoption, ("evalkit", "evalkit_tag", "evalkit_variant"))):
        from evalkit.pytest_items import Plugin

        config.addinivalue_line("markers", "evalkit: a case of an evalkit suite")
        config.pluginmanager.register(Plugin(config), "evalkit-items")
