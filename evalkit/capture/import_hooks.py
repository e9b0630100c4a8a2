"""Runs code right after a module is imported, so that a library is patched only if the target uses it."""

import sys
from collections import UserDict, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

_hooks: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
_watched: dict[str, list[tuple[str, Callable[[], None]]]] = defaultdict(list)  # by module


def call_after_import(name: str, hook: Callable[[Any], None]) -> Callable[[], None]:
    """Call `hook(module)` once the module is imported, or now if it is. Return a function that cancels it."""

    def cancel() -> None:
        if hook in _hooks.get(name, ()):
            _hooks[name].remove(hook)
        if not any(_hooks.values()) and _Finder in sys.meta_path:
            sys.meta_path.remove(_Finder)

    if sys.modules.get(name) is not None:  # None is how a program hides a module
        hook(sys.modules[name])
        return cancel
    _hooks[name].append(hook)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    return cancel


def watch_name(module: str, name: str, hook: Callable[[], None]) -> None:
    """Call `hook` after a module's own lines set a name, before they read it, and once it is imported."""
    _watched[module].append((name, hook))
    call_after_import(module, lambda _: hook())


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """Make optional dependencies look absent, where a library would import them only to offer a plugin."""
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


class _Finder:
    """Lets the other finders find a watched module, and then puts `_Loader` in front of its loader."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _hooks:
            return None
        for finder in sys.meta_path:
            if finder is cls:
                continue
            spec = finder.find_spec(name, path, target)
            if spec and spec.loader:
                spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Loads a module with its own loader, and then calls the hooks."""

    def __init__(self, spec: ModuleSpec) -> None:
        self.spec = spec
        self.loader = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.spec.loader = module.__loader__ = self.loader
        if self.spec.name in _watched and isinstance(self.loader, SourceFileLoader):
            code = self.loader.get_code(self.spec.name)
            exec(code or "", vars(module), _WatchedNames(module, _watched[self.spec.name]))
        else:
            self.loader.exec_module(module)  # type: ignore[union-attr]
        for hook in list(_hooks[self.spec.name]):
            hook(module)
        # Only now: if a hook raised, a second attempt at the import must not succeed unpatched.
        del _hooks[self.spec.name]


class _WatchedNames(UserDict[str, Any]):
    """A module's names, as its top-level lines see them."""

    def __init__(self, module: ModuleType, hooks: list[tuple[str, Callable[[], None]]]) -> None:
        self.data = vars(module)
        self._hooks = hooks

    def __getitem__(self, name: str) -> Any:
        self._call_hooks(name)
        return self.data[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = value
        self._call_hooks(name)

    def copy(self) -> Any:
        return self.data.copy()

    def _call_hooks(self, name: str) -> None:
        for watched_name, hook in self._hooks:
            if watched_name == name:
                hook()
