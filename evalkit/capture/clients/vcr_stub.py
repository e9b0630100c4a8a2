"""vcrpy's connection stub.

Some of what we use is private, so tests/capture/clients/test_vcr_contract.py pins it.
"""

import sys
from importlib import import_module, util
from typing import Any


def _stubs() -> Any:
    """Without running `vcr/__init__.py`, which imports every HTTP client on the machine (half a second)."""
    if "vcr" in sys.modules:
        return import_module("vcr.stubs")
    spec = util.find_spec("vcr")
    assert spec
    sys.modules["vcr"] = util.module_from_spec(spec)
    try:
        return import_module("vcr.stubs")
    finally:  # a target that imports vcr itself gets all of it
        for name in [name for name in sys.modules if name.partition(".")[0] == "vcr"]:
            del sys.modules[name]


_module = _stubs()
VCRConnection: Any = _module.VCRConnection
VCRFakeSocket: Any = _module.VCRFakeSocket
