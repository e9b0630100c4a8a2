"""At replay, certificates are loaded only for a real connection. Each client would spend 20 ms on them."""

import os
from typing import Any

from evalkit.capture import session
from evalkit.capture.import_hooks import wrap


def install(ssl: Any) -> None:
    if session.current().live:
        return
    for name in ("load_verify_locations", "set_default_verify_paths"):
        wrap(ssl.SSLContext, name)(_put_off)
    for name in ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats"):
        wrap(ssl.SSLContext, name)(_catch_up)


def _put_off(original: Any, context: Any, *args: Any, **kwargs: Any) -> None:
    file = args[0] if args else kwargs.get("cafile")
    if file and not os.path.exists(file):
        original(context, *args, **kwargs)  # which raises
    vars(context).setdefault("_evalkit_loads", []).append((original, args, kwargs))


def _catch_up(original: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
    for load, its_args, its_kwargs in vars(context).pop("_evalkit_loads", ()):
        load(context, *its_args, **its_kwargs)
    return original(context, *args, **kwargs)
