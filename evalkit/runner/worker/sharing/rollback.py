"""Puts one of evalkit's own objects back as it was, so that it learns nothing from one case for the next."""

from collections import deque
from typing import Any

from evalkit.runner.worker.sharing.ownership import identity


class Rollback:
    """Remembers the attributes and containers of an object, and of evalkit's objects inside it."""

    def __init__(self, root: object, leave: tuple[type, ...]) -> None:
        self._saved: dict[int, tuple[Any, Any]] = {}
        self._leave = leave
        self._save(root)

    def restore(self) -> None:
        """Give each container what it held."""
        for container, items in self._saved.values():
            container.clear()
            if isinstance(container, dict):
                dict.update(container, items)
            elif isinstance(container, set):
                container.update(items)
            else:
                container.extend(items)

    def _save(self, thing: Any) -> None:
        if identity(thing) in self._saved or isinstance(thing, self._leave):
            return
        if isinstance(thing, dict | list | set | deque):
            self._saved[identity(thing)] = thing, dict(thing) if isinstance(thing, dict) else list(thing)
            for item in thing.values() if isinstance(thing, dict) else thing:
                self._save(item)
        elif type(thing).__module__.startswith("evalkit.") and hasattr(thing, "__dict__"):
            self._save(vars(thing))
