"""Record a pipeline's upstream calls, replay them offline, and gate on what changed."""

__version__ = "0.1.0"

# Operation → its module in `evalkit.api`. Loaded on first use, so that the command starts at once.
_OPERATIONS = {
    "record": "record",
    "replay": "replay",
    "check": "check",
    "accept": "accept",
    "wiki": "wiki",
    "judge": "judge",
    "lint": "lint",
    "init": "init",
    "merge": "merge",
    "show": "show",
    "diff": "diff",
    "prune": "prune",
    "compare_revision": "compare",
    "ablate": "ablate",
    "import_files": "import_files",
    "export": "export",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "EvalkitError":
        return import_module("evalkit.errors").EvalkitError
    if name in _OPERATIONS:
        return getattr(import_module(f"evalkit.api.{_OPERATIONS[name]}"), name)
    raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
