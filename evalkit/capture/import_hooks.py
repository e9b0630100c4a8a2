"""Patching a library when the target imports it, so that nobody pays for one they do not use."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from evalkit.capture.libraries import is_installed

_hooks: dict[str, list[Callable[[Any], None]]] = defaultdict(list)


def when_imported(name: str, hook: Callable[[Any], None]) -> None:
    if name in sys.modules:
        hook(sys.modules[name])
        return
    _hooks[name].append(hook)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """A decorator that replaces `owner.name` with a function whose first argument is the original."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs)))

    return replace


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """Makes optional dependencies look absent, where a library would import them only to offer a plugin."""
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def write_no_bytecode_under(root: Path) -> None:
    """It would be a write to the project, and Python trusts it past an edit made within the same second."""

    @wrap(SourceFileLoader, "get_data")
    def get_data(original: Any, loader: Any, path: str) -> Any:
        is_bytecode = str(path).endswith(".pyc") and not is_installed(path)
        if is_bytecode and os.stat(path).st_mtime_ns < os.stat(loader.path).st_mtime_ns:
            raise FileNotFoundError(path)  # someone else's, from before the last edit
        return original(loader, path)

    @wrap(SourceFileLoader, "set_data")
    def set_data(original: Any, loader: Any, path: str, *args: Any, **kwargs: Any) -> None:
        if is_installed(path) or not Path(path).is_relative_to(root):
            original(loader, path, *args, **kwargs)


class _Finder:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _hooks:
            return None
        for finder in sys.meta_path:
            spec = None if finder is cls else finder.find_spec(name, path, target)
            if spec and spec.loader:
                spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, spec: ModuleSpec) -> None:
        self.spec, self.loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.spec.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)  # type: ignore[union-attr]
        for hook in _hooks.pop(self.spec.name, ()):
            hook(module)
