"""Imports the user's function, calls it, and turns what it returns into JSON."""

import dataclasses
import datetime
import decimal
import enum
import importlib
import inspect
import json
import os
import pkgutil
import sys
import traceback
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

import evalkit
from evalkit.model import Json, Suite


class Failed(Exception):
    """The target failed, and its message says all that there is to say."""


class Target(ABC):
    def __init__(self, suite: Suite) -> None:
        sys.path[:0] = [*(str(suite.root / folder) for folder in suite.python_path), str(suite.root)]
        self.view = _function(suite.view) if suite.view else None

    def run(self, given: Json) -> tuple[str, str]:
        """The output and its view, as JSON text."""
        output = self.call(given)
        return _json(output), _json(_complete(self.view(output))) if self.view else "null"

    @abstractmethod
    def call(self, given: Json) -> Any: ...


class FunctionTarget(Target):
    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self.function = _function(suite.target or "")
        if inspect.iscoroutinefunction(self.function) or inspect.isasyncgenfunction(self.function):
            import asyncio  # noqa: F401  (now, so that each case need not)

    def call(self, given: Json) -> Any:
        arguments = () if given is None or isinstance(given, dict) else (given,)
        return _complete(self.function(*arguments, **(given if isinstance(given, dict) else {})))


def explain(error: BaseException) -> str:
    """One line, then the traceback without evalkit's own frames."""
    if isinstance(error, Failed):
        return str(error)
    own = os.path.dirname(evalkit.__file__), "<frozen", pkgutil.__file__, importlib.__file__
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(own)]
        link = link.__cause__ or link.__context__
    headline = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(": ")
    return f"{headline}\n{''.join(report.format())}".rstrip() if report.stack else headline


def _function(name: str) -> Callable[..., Any]:
    found = pkgutil.resolve_name(name)
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found  # type: ignore[no-any-return]


def _complete(value: Any) -> Any:
    if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
        import asyncio

        return asyncio.run(_awaited(value))
    return list(value) if inspect.isgenerator(value) else value


async def _awaited(value: Any) -> Any:
    value = await value if inspect.isawaitable(value) else value
    return [item async for item in value] if isinstance(value, AsyncIterator) else value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Json:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | PurePath) or type(value).__name__.endswith("Url"):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=_json)
    if hasattr(value, "to_dict"):
        return value.to_dict("records") if hasattr(value, "columns") else value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if isinstance(value, Iterable):
        return list(value)
    # Not its repr or its attributes: either could hide a change, or show one in every run.
    if type(value).__name__ != "SimpleNamespace":
        raise TypeError(
            f"the output holds a {type(value).__name__}, which has no JSON form. Return plain data"
        )
    return vars(value)
