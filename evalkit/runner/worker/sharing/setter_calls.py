"""Hears when the project calls a library's setter, such as `yaml.add_constructor`.

Where such a function keeps what it is given cannot be known, so the call itself counts as a change.
"""

import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from evalkit.capture import forwarding
from evalkit.capture.patching import Patches
from evalkit.runner.worker.sharing import library_code
from evalkit.runner.worker.sharing.ownership import Ownership

_CALLER = 2  # frames up, since the setter's own frame lies between


class SetterCalls:
    """Listens to some setters, until the patches are undone."""

    def __init__(self, patches: Patches, ownership: Ownership, setters: Iterable[FunctionType]) -> None:
        self.first = ""  # the name of the first that was called
        self._ownership = ownership
        for setter in setters:
            self._listen(patches, setter)

    def _listen(self, patches: Patches, setter: FunctionType) -> None:
        original = forwarding.copy_function(setter)

        def call(*args: Any, **kwargs: Any) -> Any:
            is_by_project = self._ownership.has_namespace(sys._getframe(_CALLER).f_globals)
            result = original(*args, **kwargs)
            if is_by_project and library_code.has_set_something(setter, result):
                self.first = self.first or f"{setter.__module__}.{setter.__qualname__}"
            return result

        forwarding.forward_calls(patches, setter, call)
