"""What a file of ordinary tests does: each case runs in a cassette of its own, and its output is asserted.

In a prepared project: blocks.py TOOL [--record]
"""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

tool, recording = sys.argv[1], "--record" in sys.argv
mode = "all" if recording else "none"
sys.path.insert(0, ".")
from config import CLIENT, TARGET  # noqa: E402

# The peers import and patch every client that is installed. A user has fewer than we do.
others = ["httpx"] if CLIENT == "requests" else ["requests", "urllib3"]
for unused in ("aiohttp", "boto3", "botocore", "httpx2", "tornado", *others):
    sys.modules[unused] = None


def cassettes() -> Callable[[str], AbstractContextManager[Any]]:
    if tool == "cassetter":  # at its fastest: TOML, no other client patched, and bodies not compared
        from cassetter import Cassetter

        recorder = Cassetter(record_mode=mode, intercept=[CLIENT])
        return lambda case: recorder.use_cassette(f"cassetter/{case}.toml")
    if tool == "vcrpy":
        import vcr

        return lambda case: vcr.use_cassette(f"vcrpy/{case}.yaml", record_mode=mode)
    import evalkit

    return lambda case: evalkit.use_cassette(f"blocks/{case}.yaml", record=mode)


module, function = TARGET.split(":")
target, use = getattr(import_module(module), function), cassettes()
with open("expected.json", "rb") as file:
    expected = json.load(file)
with open("goldens/s/cases.jsonl", "rb") as file:
    for case in map(json.loads, file):
        with use(case["id"]):
            assert target(case["input"]) == expected[case["id"]]
