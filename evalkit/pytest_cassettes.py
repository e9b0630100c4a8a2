"""The work behind `@pytest.mark.cassette`. The plugin loads it for the first test that has a cassette."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from evalkit.api import use_cassette as api
from evalkit.errors import EvalkitError
from evalkit.files import display_path, fold_name

# Classes, and then a test with its parameters, that every file system keeps apart and as they are.
_PLAIN_NAME = r"(\w+\.)*[a-z0-9_]+(\[[a-z0-9_.-]*\])?"
_MAX_NAME_LENGTH = 100
_DIGEST_LENGTH = 12

_owners: dict[str, str] = {}  # a cassette that is named after its test → that test


class CassetteOfTest:
    """One test's cassette, from the first of its fixtures to the last."""

    def __init__(self, item: Any, markers: Iterable[Any], defaults: dict[str, Any]) -> None:
        settings, name = dict(defaults), None
        for marker in reversed(list(markers)):  # so that the nearest wins
            settings |= marker.kwargs
            name = marker.args[0] if marker.args else name
        file = Path(item.path if hasattr(item, "path") else item.fspath)
        folder = file.parent / "cassettes" / file.stem
        path = folder / name if name else _own_path(folder, item)
        self._has_passed = self._has_failed = False
        self._told: str | None = None
        try:
            self.cassette = api.use_cassette(path if path.suffix else f"{path}.yaml", **settings)
            self.cassette.open()
        except EvalkitError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def hear(self, report: Any) -> None:
        """Take the report of the test's set-up or call, and make it a failure if a call has missed."""
        self._has_passed = report.when == "call" and report.passed and not self._has_failed
        self._has_failed |= report.failed  # as one of its subtests may
        self._told = self.cassette.misses()
        has_traceback = report.failed and hasattr(report.longrepr, "addsection")
        if has_traceback and not self._told and self.cassette.is_absent:
            from evalkit.report.commands.use_cassette import describe_absence  # a pass is spared it

            # Without the stand-ins for its keys, a test may fail before its first call.
            report.longrepr.addsection("evalkit", describe_absence(self.cassette.path))
        if not self._told or (report.when == "setup" and report.passed):
            return
        if has_traceback:
            report.longrepr.addsection("evalkit", self._told)
        else:
            report.longrepr = f"{self._told}\n\n{report.longrepr}" if report.failed else self._told
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)

    def close(self) -> None:
        """End the cassette, and fail for what the test has not been told."""
        try:
            message = self.cassette.close(has_failed=not self._has_passed, may_pass=self._has_passed)
        except EvalkitError as error:
            message = str(error)
        if message and message != self._told:
            pytest.fail(message, pytrace=False)


def file_name(name: str) -> str:
    """Return the name of a test's cassette: the test's own, or else a part of that and a digest."""
    if not (re.fullmatch(_PLAIN_NAME, name, re.ASCII) and len(name) <= _MAX_NAME_LENGTH):
        hint = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[: _MAX_NAME_LENGTH - _DIGEST_LENGTH].strip("-.")
        name = f"{hint}+{hashlib.sha256(name.encode('utf-8', 'surrogatepass')).hexdigest()[:_DIGEST_LENGTH]}"
    return f"{name}.yaml"


def _left_by_pytest_recording(folder: Path, name: str) -> Path | None:
    """Return the file that pytest-recording wrote for a test, unless that could be another test's own."""
    stem = re.sub(r"""[<>?%*:|"'/\\]""", "-", name)
    found = f"{stem}.yaml"
    # The folder is listed, since some file systems would also find a name in another letter case.
    is_there = file_name(stem) != found and folder.is_dir() and found in os.listdir(folder)
    return folder / found if is_there else None


def _own_path(folder: Path, item: Any) -> Path:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    name = ".".join([*classes, item.name])  # not its id, to which xdist adds a group
    path = folder / file_name(name)
    if not path.exists():
        path = _left_by_pytest_recording(folder, ".".join([*classes[-1:], item.name])) or path
    owner = _owners.setdefault(fold_name(path), item.nodeid)
    if owner != item.nodeid:
        message = f"{owner} and {item.nodeid} would share {display_path(path)} on some systems. Rename one."
        pytest.fail(message, pytrace=False)
    return path
