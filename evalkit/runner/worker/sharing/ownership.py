"""Finds the project's own modules, classes, functions and instances in this process."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress, repeat
from operator import is_
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evalkit.capture.libraries import is_installed
from evalkit.model import Suite

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")

# As `id`, but that is audited, and each call would go through the worker's hooks.
identity = object.__hash__

# These run none of a metaclass's code.
class_namespace = vars(type)["__dict__"].__get__
_module_of_class = vars(type)["__module__"].__get__


class Ownership:
    """Tells the project's code from libraries. The target's package counts, even where it is installed."""

    def __init__(self, suite: Suite, target: object) -> None:
        self._root = os.path.join(suite.root, "")
        self._packages = {_package_of(name.partition(":")[0]) for name in (suite.target, suite.view) if name}
        self._verdicts: dict[tuple[str, str], bool] = {}
        self.modules = list(filter(self.has_module, list(sys.modules.values())))
        functions, classes = self._find_code(_objects_since(target))
        self.objects = [*functions, *classes]  # with the classes' instances, whoever holds them
        self.names_in_functions = all_names(function.__code__ for function in functions)
        self.names = self.names_in_functions | all_names(filter(None, map(_code_of, self.modules)))

    def has_namespace(self, namespace: dict[str, Any]) -> bool:
        """Say whether these are the globals of one of the project's modules."""
        name, file = namespace.get("__name__"), namespace.get("__file__")
        if not (type(name) is str and type(file) is str):
            return False
        if (name, file) not in self._verdicts:
            is_inside = file.startswith(self._root) and not any(part in file for part in _LIBRARY_FOLDERS)
            is_own = is_inside or not is_installed(file) or _package_of(name) in self._packages
            self._verdicts[name, file] = is_own and _package_of(name) != "evalkit"
        return self._verdicts[name, file]

    def has_module(self, module: object) -> bool:
        """Say whether something in `sys.modules` is one of the project's modules."""
        return is_module(module) and self.has_namespace(module_namespace(module))

    def has_class(self, cls: type) -> bool:
        """Say whether the project defines a class. One whose module cannot be found may be the project's."""
        name = module_name_of(cls)
        return self.has_module(sys.modules[name]) if name in sys.modules else _has_method_in(self, cls)

    def _find_code(self, everything: list[Any]) -> tuple[list[FunctionType], list[object]]:
        """Go through the heap, with as few steps in Python as can be."""
        own_modules = {module_namespace(module)["__name__"] for module in self.modules}
        libraries = sys.modules.keys() - own_modules
        classes = [
            cls for cls in _all_classes() if module_name_of(cls) not in libraries and self.has_class(cls)
        ]
        wanted = {identity(FunctionType), *map(identity, classes)}
        found = list(compress(everything, map(wanted.__contains__, map(identity, map(type, everything)))))
        functions = [each for each in found if type(each) is FunctionType]
        namespaces = {identity(function.__globals__): function.__globals__ for function in functions}
        own = {key for key, namespace in namespaces.items() if self.has_namespace(namespace)}
        instances = [each for each in found if type(each) is not FunctionType]
        return [each for each in functions if identity(each.__globals__) in own], [*classes, *instances]


def is_module(thing: object) -> bool:
    """Say whether something is a module, without asking it for its `__class__`."""
    return issubclass(type(thing), ModuleType)


def module_namespace(module: object) -> dict[str, Any]:
    """Return a module's globals. A module that loads on first use is not made to load."""
    namespace: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return namespace


def module_name_of(cls: type) -> str:
    """Return the name of the module that defines a class, or ""."""
    try:
        name = _module_of_class(cls)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def _objects_since(target: object) -> list[Any]:
    """Return at least the objects made since the target, which is older than all that its import made.

    Those that were frozen before are left out. A fork would have to copy each page that it looks at.
    """
    objects = gc.get_objects()
    if not any(map(is_, objects, repeat(target))):  # it has been frozen too
        gc.unfreeze()
        objects = gc.get_objects()
    return objects


def _code_of(module: Any) -> CodeType | None:
    """Return a module's top-level code, which may have handed a library a cache to keep."""
    with suppress(Exception):
        spec = module_namespace(module)["__spec__"]
        code: CodeType | None = spec.loader.get_code(spec.name)
        return code
    return None


def all_names(codes: Iterable[CodeType]) -> frozenset[str]:
    """Return the names that any of this code may use."""
    return frozenset(chain.from_iterable(map(_names_in, codes)))


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the names of the attributes, globals and modules that some code may use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():  # as for `setattr`
            yield constant


def _has_method_in(ownership: Ownership, cls: type) -> bool:
    members = class_namespace(cls).values()
    return any(type(each) is FunctionType and ownership.has_namespace(each.__globals__) for each in members)


def _all_classes() -> list[type]:
    classes: list[type] = [object]
    seen = set()
    for cls in classes:
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            if identity(subclass) not in seen:
                seen.add(identity(subclass))
                classes.append(subclass)
    return classes


def _package_of(module: str) -> str:
    return module.partition(".")[0]
