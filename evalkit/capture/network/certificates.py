"""At replay, certificates are loaded only for a real connection. Each client would spend 20 ms on them."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from evalkit.capture.patching import Patches

_METHODS_THAT_LOAD = ("load_verify_locations", "set_default_verify_paths")
_METHODS_THAT_USE = ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats")


def install(patches: Patches, ssl: Any) -> None:
    """Make each `SSLContext` delay loading its certificates until it uses them."""
    delayed = _DelayedLoads()
    patches.on_undo(delayed.load_all)
    for name in _METHODS_THAT_LOAD:
        patches.wrap(ssl.SSLContext, name)(delayed.delay)
    for name in _METHODS_THAT_USE:
        patches.wrap(ssl.SSLContext, name)(delayed.load_and_call)


class _Load(NamedTuple):
    """One call of a method that loads certificates."""

    method: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class _DelayedLoads:
    """The loads that each context has been asked for, and has not yet done."""

    def __init__(self) -> None:
        self._by_context: WeakKeyDictionary[Any, list[_Load]] = WeakKeyDictionary()

    def delay(self, original: Any, context: Any, *args: Any, **kwargs: Any) -> None:
        file = args[0] if args else kwargs.get("cafile")
        if file and not os.path.exists(file):
            original(context, *args, **kwargs)  # raises, as it did in the live run
        self._by_context.setdefault(context, []).append(_Load(original, args, kwargs))

    def load_and_call(self, original: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
        for load in self._by_context.pop(context, ()):
            load.method(context, *load.args, **load.kwargs)
        return original(context, *args, **kwargs)

    def load_all(self) -> None:
        """Do every load, since a context that outlives the patches would otherwise trust nobody."""
        while self._by_context:
            context, loads = self._by_context.popitem()
            for load in loads:
                # One bad file must not stop the undoing. That context then only trusts less.
                with suppress(OSError, TypeError, ValueError):
                    load.method(context, *load.args, **load.kwargs)
