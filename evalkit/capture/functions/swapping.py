"""Swaps the functions that the settings name for ones that go through the cassette."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

from evalkit.capture import forwarding, inner_statements, session
from evalkit.capture.functions import data_files, feeders, function_requests, variables
from evalkit.capture.functions.replacements import make_replacement
from evalkit.capture.patching import Patches
from evalkit.errors import EvalkitError
from evalkit.model import Function

_swapped_names: set[str] = set()  # `_swap` adds each, and undoing its patch removes it


def install(patches: Patches, functions: Mapping[str, Function]) -> None:
    """Have each function swapped as soon as its module is imported, before anyone can take it by name."""
    data_files.watch(patches)
    variables.watch(patches)
    if session.current().live:
        inner_statements.watch(patches)
    for name, settings in functions.items():
        for module_name in _possible_modules(name):
            patches.when_imported(module_name, partial(_swap, name, settings))


def require_all_swapped(functions: Mapping[str, Function]) -> None:
    """Raise unless every function has been swapped. A wrong name would leave its engine live."""
    feeders.loaded_modules.cache_clear()  # a call during the import found only some
    for name, settings in functions.items():
        for module_name in _possible_modules(name):
            if name not in _swapped_names:
                with suppress(ModuleNotFoundError):
                    import_module(module_name)
        if name not in _swapped_names:
            raise EvalkitError(
                f"the setting `functions` names {name}, which is not a function that exists. "
                "Check its spelling, and write it as module.function or module.Class.method."
            )
        if not settings.cache:  # so that its source is read once, and not in each case
            function_requests.describe(session.current().suite, name.replace(":", "."), {}, pin=settings.pin)


def _possible_modules(name: str) -> list[str]:
    """Return every module that a dotted name could start with, the shortest first."""
    parts = name.replace(":", ".").split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _swap(name: str, settings: Function, patches: Patches, module: ModuleType) -> None:
    """Swap the function of this name, if the module has it."""
    *path, attribute = name[len(module.__name__) + 1 :].split(".")
    owner: Any = module
    for part in path:
        owner = getattr(owner, part, None)
    function = getattr(owner, attribute, None)
    if name in _swapped_names or not callable(function):
        return
    _swapped_names.add(name)
    patches.on_undo(partial(_swapped_names.discard, name))

    if isinstance(owner, type):
        function = getattr(function, "__func__", function)  # the function behind a class method
    if isinstance(function, FunctionType):
        replacement = make_replacement(name, settings, forwarding.copy_function(function))
        forwarding.forward_calls(patches, function, replacement)
    else:
        forwarding.replace_attribute(patches, owner, attribute, make_replacement(name, settings, function))
