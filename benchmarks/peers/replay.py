"""What `evalkit check` does, with another tool: replay each case, then compare with a stored baseline.

In a prepared project: replay.py TOOL [--record] [--json]
"""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

tool, recording = sys.argv[1], "--record" in sys.argv
sys.path.insert(0, ".")
from config import CLIENT, TARGET  # noqa: E402

CLIENTS = CLIENT.split()

# The peers import and patch every client that is installed. A user has fewer than we do.
if TARGET.startswith("pipeline:"):
    for unused in {"aiohttp", "httpx2", *(["httpx"] if CLIENT == "requests" else ["requests", "urllib3"])}:
        sys.modules[unused] = None


def cassettes() -> Callable[[str], AbstractContextManager[Any]]:
    if tool == "cassetter":  # at its fastest: TOML, no other client patched, and bodies not compared
        from cassetter import Cassetter

        recorder = Cassetter(record_mode="all" if recording else "none", intercept=CLIENTS)
        return lambda case: recorder.use_cassette(f"cassetter/{case}.toml")
    if tool == "floor":
        answer_from_memory()
    return nullcontext


def answer_from_memory() -> None:
    """Give each call the next answer of the live run."""
    import io
    import marshal

    log = open("calls.marshal", "rb")  # noqa: SIM115

    def next_body() -> bytes:
        return marshal.load(log)[-1]

    def patch_requests(requests: Any) -> None:
        def send(adapter: Any, request: Any, **options: Any) -> Any:
            response = requests.Response()
            response.status_code, response.raw = 200, io.BytesIO(next_body())
            return response

        requests.adapters.HTTPAdapter.send = send

    def patch_httpx(httpx: Any) -> None:
        def handle(transport: Any, request: Any) -> Any:
            return httpx.Response(200, headers={"Content-Type": "application/json"}, content=next_body())

        async def handle_async(transport: Any, request: Any) -> Any:
            return handle(transport, request)

        httpx.HTTPTransport.handle_request = handle
        httpx.AsyncHTTPTransport.handle_async_request = handle_async

    for client in CLIENTS:
        (patch_requests if client == "requests" else patch_httpx)(import_module(client))


use, outputs = cassettes(), {}
module, function = TARGET.split(":")
target = getattr(import_module(module), function)
with open("goldens/s/cases.jsonl", "rb") as file:
    for case in map(json.loads, file):
        with use(case["id"]):
            outputs[case["id"]] = target(case["input"])

if recording or "--json" in sys.argv:
    print(json.dumps(outputs))
else:
    with open("expected.json", "rb") as file:
        baseline = json.load(file)
    changed = [case for case in outputs if outputs[case] != baseline[case]]
    for case in changed:
        from deepdiff import DeepDiff

        print(case, DeepDiff(baseline[case], outputs[case]))
    sys.exit(2 if changed else 0)
