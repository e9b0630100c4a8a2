"""Replaces attributes of other people's code, in a way that is checked and can be undone."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from types import ModuleType
from typing import Any

from evalkit.capture import audit, import_hooks
from evalkit.errors import EvalkitError

_INHERITED = object()  # in place of an old value, where the owner had none of its own


class PatchError(EvalkitError):
    """Something that evalkit must patch or use is not in this version of a library, or of Python."""


class Patches:
    """A set of patches. Use it as a context manager, or call `undo`.

    Every patch first checks that its target exists. Otherwise a library that renamed it would go on
    unpatched, and its calls or its waits would pass evalkit by.
    """

    def __init__(self) -> None:
        self.is_active = True  # for hooks that Python cannot remove, such as audit hooks, to check
        self._undo_steps: list[Callable[[], object]] = []
        self.failure: PatchError | None = None  # kept, since a program may catch it around an import

    def __enter__(self) -> "Patches":
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def require(self, owner: Any, *names: str) -> None:
        """Raise `PatchError` unless the owner has all these attributes."""
        for name in names:
            if not hasattr(owner, name):
                self.failure = PatchError(
                    f"evalkit needs {_name_of(owner)}.{name}, and the version installed here does not have "
                    "it. Upgrade evalkit, or install a version of that library or Python that has it."
                )
                raise self.failure

    def replace(self, owner: Any, name: str, value: Any) -> None:
        """Set an existing attribute of a module, class or object."""
        self.require(owner, name)
        previous = vars(owner).get(name, _INHERITED)
        setattr(owner, name, value)
        if previous is _INHERITED:
            self.on_undo(lambda: delattr(owner, name))
        else:
            self.on_undo(lambda: setattr(owner, name, previous))

    def wrap(self, owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
        """Return a decorator that puts a function in place of `owner.name`.

        That function gets the original as its first argument.
        """

        def decorate(wrapper: Callable[..., Any]) -> None:
            self.require(owner, name)
            original = getattr(owner, name)

            @wraps(original)
            def patched(*args: Any, **kwargs: Any) -> Any:
                if not self.is_active:  # someone took it by name while it was in place
                    return original(*args, **kwargs)
                return wrapper(original, *args, **kwargs)

            self.replace(owner, name, patched)

        return decorate

    def when_imported(self, module_name: str, install: Callable[["Patches", Any], None]) -> None:
        """Call `install(patches, module)` as soon as the module is imported, or now if it already is."""
        cancel = import_hooks.call_after_import(module_name, lambda module: install(self, module))
        self.on_undo(cancel)

    def on_audit(self, events: Iterable[str], listener: audit.Listener) -> None:
        """Have Python call `listener(event, arguments)` for these audit events, until `undo`."""
        audit.listen(events, listener)
        self.on_undo(partial(audit.stop, listener))

    def on_undo(self, step: Callable[[], object]) -> None:
        """Have `undo` call this too."""
        self._undo_steps.append(step)

    def undo(self) -> None:
        """Put everything back, the last patch first."""
        self.is_active = False
        while self._undo_steps:
            self._undo_steps.pop()()


def _name_of(owner: Any) -> str:
    if isinstance(owner, ModuleType):
        return owner.__name__
    kind = owner if isinstance(owner, type) else type(owner)
    return f"{kind.__module__}.{kind.__qualname__}"
