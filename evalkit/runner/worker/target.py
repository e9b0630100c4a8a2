"""Imports the user's function, and calls it."""

import importlib
import inspect
import json
import os
import pkgutil
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import evalkit
from evalkit import routes
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import drop_ignored
from evalkit.json_paths import Location
from evalkit.model import Json, Suite
from evalkit.runner.worker import output_types
from evalkit.runner.worker.output_forms import Unstorable
from evalkit.runner.worker.output_json import to_json
from evalkit.runner.worker.web.interfaces import named_interface

# Frames in these files say nothing about the user's program.
_OWN_FILES = (os.path.dirname(evalkit.__file__), "<frozen", pkgutil.__file__, importlib.__file__)
_ITERATOR_MODULES = ("builtins", "itertools")  # their iterators hold nothing but their items


class TargetFailed(Exception):
    """The target failed, and the message says all that there is to say: it needs no traceback."""


class Target(ABC):
    """What a suite runs for each case."""

    def __init__(self, suite: Suite) -> None:
        sys.path[:0] = import_folders(suite)
        if suite.overrides and suite.target:
            _import_with_overrides(suite.target, suite)
        self._view = import_function(suite.view) if suite.view else None
        self._ignore = suite.ignore

    def to_json(self, output: Any) -> tuple[str, str, str]:
        """Return the output, its view and the names of its types, each as JSON text."""
        types: dict[Location, str] = {}
        output_json = _stored(output, "the output", types)  # before the view can change it
        types_json = "{}"
        if types:
            compared = drop_ignored(json.loads(output_json), self._ignore)
            types_json = json.dumps(output_types.summary(types, compared), ensure_ascii=False)
        if self._view is None:
            return output_json, "null", types_json
        return output_json, _stored(_run_to_end(self._view(output)), "the view"), types_json

    @abstractmethod
    def call(self, case_input: Json) -> Any:
        """Return the output for one input."""

    def finish(self) -> None:  # noqa: B027
        """End a case, after its output has been taken."""


class FunctionTarget(Target):
    """A Python function, which may be async or a generator."""

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._function = import_function(suite.target or "")
        interface = named_interface(self._function)
        if interface:
            raise EvalkitError(
                f"the target {suite.target} is a web application ({interface}), so the suite needs a `route`."
                f' Add one to the settings, such as: route = "{routes.EXAMPLE}"'
            )
        if inspect.iscoroutinefunction(self._function) or inspect.isasyncgenfunction(self._function):
            import asyncio  # noqa: F401  (before the fork, so that each case need not)

    def call(self, case_input: Json) -> Any:
        """Call the function: a mapping gives keyword arguments, and any other input the one argument."""
        if case_input is None:
            return _run_to_end(self._function())
        if isinstance(case_input, dict):
            return _run_to_end(self._function(**case_input))
        return _run_to_end(self._function(case_input))


def describe_error(error: BaseException) -> str:
    """Return one line, and then the traceback without evalkit's own frames."""
    if isinstance(error, TargetFailed):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(_OWN_FILES)]
        link = link.__cause__ or link.__context__
    headline = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(": ")
    if not report.stack:
        return headline
    return f"{headline}\n{''.join(report.format())}".rstrip()


def import_folders(suite: Suite) -> list[str]:
    """Return the folders in which the project's modules are looked for first."""
    return [*(str(suite.root / folder) for folder in suite.python_path), str(suite.root)]


def import_function(name: str) -> Callable[..., Any]:
    """Return what a name of the form module:function stands for."""
    function: Callable[..., Any] = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError(f"{name} is not a function")
    return function


def _import_with_overrides(target: str, suite: Suite) -> None:
    """Import a variant's program. Its variables are in the environment already."""
    from evalkit.capture import overrides

    attributes = {name: value for name, value in suite.overrides.items() if not name.startswith("$")}
    overrides.apply_during_import(attributes)
    for name in filter(None, (suite.view, target)):
        pkgutil.resolve_name(name)
    try:
        overrides.apply(attributes)
    except EvalkitError as error:
        raise EvalkitError(f"suite {suite.name}: {error}") from None


def _stored(value: object, subject: str, types: dict[Location, str] | None = None) -> str:
    try:
        return to_json(value, types)
    except Unstorable as error:
        raise TargetFailed(error.describe(subject)) from None


def _run_to_end(value: Any) -> Any:
    """Await a coroutine, and gather an iterator's items, which the view could not read a second time."""
    if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
        import asyncio

        value = asyncio.run(_awaited(value))
    if isinstance(value, Iterator) and type(value).__module__ in _ITERATOR_MODULES:
        return _gather(value)
    return value


def _gather(iterator: Iterator[Any]) -> list[Any]:
    """Return an iterator's items, and last what it returned, if it is a generator that returns a value."""
    items = []
    while True:
        try:
            items.append(next(iterator))
        except StopIteration as stop:
            if stop.value is not None:
                items.append({"$return": stop.value})
            return items


# Cassettes name an async target's main task after this function, so its name is part of their format.
async def _awaited(value: Any) -> Any:
    if inspect.isawaitable(value):
        value = await value
    if isinstance(value, AsyncIterator):
        return [item async for item in value]
    return value
