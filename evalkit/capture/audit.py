"""One audit hook for all listeners. Python calls each hook for every event, even for each `id()`."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]

_listeners: dict[str, tuple[Listener, ...]] = {}  # tuples, since another thread may be going through one


def listen(events: Iterable[str], listener: Listener) -> None:
    """Have Python call `listener(event, arguments)` for these events."""
    if not _listeners:
        sys.addaudithook(_dispatch)
    for event in events:
        _listeners[event] = (*_listeners.get(event, ()), listener)


def stop(listener: Listener) -> None:
    """Undo `listen`."""
    for event, listeners in _listeners.items():
        _listeners[event] = tuple(each for each in listeners if each is not listener)


def _dispatch(event: str, args: tuple[Any, ...]) -> None:
    if event in _listeners:
        for listener in _listeners[event]:
            listener(event, args)
