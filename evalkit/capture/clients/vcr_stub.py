"""Loads the two classes that evalkit uses from vcrpy: its connection stub and its fake socket.

Some of what we use is private, so tests/capture/clients/test_vcr_contract.py pins it.
"""

import sys
from importlib import import_module, util
from typing import Any


def _import_stubs() -> Any:
    """Import `vcr.stubs` without running `vcr/__init__.py`.

    That file imports every HTTP client on the machine, which takes half a second.
    """
    if "vcr" in sys.modules:
        return import_module("vcr.stubs")
    spec = util.find_spec("vcr")
    assert spec
    sys.modules["vcr"] = util.module_from_spec(spec)
    try:
        return import_module("vcr.stubs")
    finally:
        # Forget the empty package, so that a target that imports vcr itself gets all of it.
        for name in list(sys.modules):
            if name.partition(".")[0] == "vcr":
                del sys.modules[name]


_stubs = _import_stubs()
VCRConnection: Any = _stubs.VCRConnection
VCRFakeSocket: Any = _stubs.VCRFakeSocket
