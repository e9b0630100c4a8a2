"""The metadata that a call's credentials add.

The core asks their plugins only once it is connected. They are asked here too, at replay as well, so that
what they add is matched and redacted like any other metadata.
"""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from grpc import _plugin_wrapping

from evalkit.capture import session
from evalkit.capture.clients.grpc.status import Metadata
from evalkit.capture.nested_calls import within_call
from evalkit.capture.patching import Patches

_FAILED = (("grpc-credentials", "failed"),)
_asking = threading.local()  # `now` is set while the question is ours, and not the core's


def install(patches: Patches) -> None:
    """Keep what a plugin does for the core out of the cassette, since no replay would repeat it."""

    @patches.wrap(_plugin_wrapping._Plugin, "__call__")
    def ask(original: Any, plugin: Any, service_url: bytes, *args: Any) -> None:
        is_kept = getattr(_asking, "now", False) or session.current().allowed.url(service_url.decode())
        with nullcontext() if is_kept else within_call():
            original(plugin, service_url, *args)


def plugins_of(*credentials: Any) -> Iterator[Any]:
    """Yield the plugins of the core's credentials for a channel or a call."""
    for each in credentials:
        if hasattr(each, "_metadata_plugin"):
            yield each._metadata_plugin
        yield from plugins_of(*getattr(each, "_call_credentialses", ()))


def metadata_from(plugin: Any, host: str, method: str) -> Metadata:
    """Ask a plugin as the core does, and wait for its answer."""
    service, _, name = method.rpartition("/")
    service_url = f"https://{host.removesuffix(':443')}{service}"
    answers: list[Metadata] = []
    answered = threading.Event()

    def take(metadata: Metadata | None, code: int, error: bytes | None) -> None:
        answers.append(tuple(metadata or ()) if error is None else _FAILED)
        answered.set()

    _asking.now = True
    try:
        plugin(service_url.encode(), name.encode(), take)
    finally:
        _asking.now = False
    answered.wait()
    return answers[0]
