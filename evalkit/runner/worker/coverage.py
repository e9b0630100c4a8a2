"""Measures with coverage.py which lines a worker runs. Each process saves a file of its own."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import coverage

import evalkit
from evalkit.capture import secret_variables, session
from evalkit.capture.nested_calls import within_call
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.model import CoverageJob, Suite
from evalkit.runner.workspace.lease import Place

_CHOICES = ("run:source", "run:source_pkgs", "run:source_dirs", "run:include")
# evalkit sees to processes, contexts and paths itself.
_OWN_OPTIONS: dict[str, Any] = {
    "run:patch": [],
    "run:sigterm": False,
    "run:dynamic_context": None,
    "run:relative_files": False,
    "run:disable_warnings": ["module-not-imported", "module-not-measured", "no-data-collected"],
}

_measured: coverage.Coverage | None = None
_context = ""


def start(job: CoverageJob, suite: Suite, place: Place, patches: Patches) -> None:
    """Measure from now on. Call this before Python is patched, so that coverage.py keeps the real locks."""
    global _measured
    in_view = partial(_in_view, suite, place)
    os.chdir(in_view(str(job.working_folder)))  # the settings' paths start there
    settings = str(job.settings) if job.settings else False
    try:
        measured = coverage.Coverage(str(job.folder / "data"), data_suffix=True, config_file=settings)
        _adjust(measured, suite, in_view)
        measured.start()
    except Exception as error:  # a plugin may raise anything
        raise EvalkitError(f"coverage.py: {error}\nMend its settings, or run without --coverage.") from None
    os.chdir(suite.root)
    _measured = measured
    _save_in_children(patches)


@contextmanager
def of_case(case: str) -> Iterator[None]:
    """Save the block's lines under the case's id, which `coverage html --show-contexts` shows."""
    _save_and_go_on_as(case)
    yield
    _save_and_go_on_as("")


def save_import() -> None:
    """Save what the import has run, and the names of the files that it has not touched."""
    assert _measured
    with secret_variables.unseen(), within_call():
        _measured.save()


def _save_and_go_on_as(context: str) -> None:
    """Unlike `Coverage.save`, this does not search the project's folders again."""
    global _context
    assert _measured
    _context = context
    with secret_variables.unseen(), within_call():
        _measured.switch_context(context)


def _in_view(suite: Suite, place: Place, path: str) -> str:
    """Return where this worker sees a path or a pattern, which is elsewhere if it runs in a copy."""
    is_copied = suite.copied_from and Path(path).is_relative_to(suite.copied_from.resolve())
    return place.mirrored(path) if is_copied else path


def _adjust(measured: coverage.Coverage, suite: Suite, in_view: "partial[str]") -> None:
    def option(name: str) -> list[str]:
        try:
            value: Any = measured.get_option(name)
        except coverage.CoverageException:  # an older version lacks it
            return []
        return list(value or ())

    for name in (*_CHOICES, "run:omit"):
        if option(name):
            measured.set_option(name, list(map(in_view, option(name))))
    if not any(map(option, _CHOICES)):
        folders = [suite.root, *(suite.root / folder for folder in suite.python_path)]
        measured.set_option("run:source", [str(folder) for folder in folders if folder.is_dir()])
    measured.set_option(
        "run:omit", [*option("run:omit"), os.path.join(os.path.dirname(evalkit.__file__), "*")]
    )
    concurrency = {"thread", *option("run:concurrency")} - {"multiprocessing"}
    measured.set_option("run:concurrency", sorted(concurrency))
    # From Python 3.14, the default core reports each line only once in a process, and so knows no contexts.
    own = _OWN_OPTIONS | ({"run:core": "ctrace"} if sys.version_info >= (3, 14) else {})
    for name, value in own.items():
        with suppress(coverage.CoverageException):  # likewise
            measured.set_option(name, value)


def _save_in_children(patches: Patches) -> None:
    """A process that the target forks ends without Python's clean-up, and one of a pool may be killed."""

    def after_saving(original: Any, /, *args: Any, **options: Any) -> Any:
        if session.active and session.active.is_forked and not session.active.is_over:
            _save_and_go_on_as(_context)
        return original(*args, **options)

    def patch_pipes(patches: Patches, connection: Any) -> None:
        patches.wrap(connection._ConnectionBase, "send_bytes")(after_saving)

    patches.wrap(os, "_exit")(after_saving)
    patches.when_imported("multiprocessing.connection", patch_pipes)
