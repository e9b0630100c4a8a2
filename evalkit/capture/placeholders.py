"""Finds out whether a value can be set after the import, with the same result as during it.

The program is imported with a placeholder where the value belongs. If the import neither uses the placeholder
nor keeps a reference to it, then nothing that it built depends on the value.
"""

import gc
import weakref
from collections.abc import Callable
from enum import Enum
from typing import Any, NoReturn

_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_PROTOCOLS = (
    "getattribute setattr delattr repr str bytes format fspath bool int float complex index hash call"
    " eq ne lt le gt ge neg pos abs invert round trunc floor ceil len iter reversed contains"
    " getitem setitem delitem enter await"
)


class Vacancy:
    """The place of a value that is set later. It stands where a variant has its setting."""

    def __init__(self) -> None:
        self.original: Any = None  # what the program has there
        self.was_used = False
        self._placeholders: list[weakref.ref[Any]] = []

    def placeholder_for(self, original: Any) -> Any:
        """Return what takes the place of the program's own value while it is imported."""
        if isinstance(original, bool | Enum):  # programs test these with `is`, which no object can notice
            self.use()
        self.original = original
        placeholder = _placeholder_class(self.use)()
        self._placeholders.append(weakref.ref(placeholder))
        return placeholder

    def use(self, *args: object, **options: object) -> NoReturn:
        """Note that the import needs the value, and stop it."""
        self.was_used = True
        raise LookupError("this value is not known until a case runs")

    def __repr__(self) -> str:
        self.use()  # as when a recorded function, which may read the value, is called during the import

    def was_copied(self) -> bool:
        """Say whether anything still holds a placeholder, once it has been taken out of its place."""
        if self._is_held():
            gc.collect()
        return self._is_held()

    def _is_held(self) -> bool:
        return any(reference() is not None for reference in self._placeholders)


def _placeholder_class(use: Callable[..., NoReturn]) -> type:
    """Return a class on whose instances every operation calls `use`."""
    names = [*_PROTOCOLS.split(), *(side + name for name in _OPERATORS.split() for side in ("", "r"))]
    return type("Placeholder", (), {f"__{name}__": use for name in names})
