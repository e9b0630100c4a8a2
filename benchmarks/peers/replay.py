"""What `evalkit check` does, with another tool: replay each case, then compare with a stored baseline.

In a prepared project: replay.py TOOL [--record] [--json]
"""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

tool, recording = sys.argv[1], "--record" in sys.argv
sys.path.insert(0, ".")
from config import CLIENT, TARGET  # noqa: E402

# At their defaults the peers import and patch every client that is installed. A user has fewer than we do.
for unused in {"aiohttp", "httpx2", *(["httpx"] if CLIENT == "requests" else ["requests", "urllib3"])}:
    sys.modules[unused] = None
import pipeline  # noqa: E402


def cassettes() -> Callable[[str], AbstractContextManager[Any]]:
    mode = "all" if recording else "none"
    if tool == "vcrpy":
        import vcr

        return lambda case: vcr.use_cassette(f"vcrpy/{case}.yaml", record_mode=mode)
    if tool.startswith("cassetter"):
        from cassetter import Cassetter

        suffix, intercept = ("toml", [CLIENT]) if tool == "cassetter tuned" else ("yaml", None)
        recorder = Cassetter(record_mode=mode, intercept=intercept)
        return lambda case: recorder.use_cassette(f"cassetter/{case}.{suffix}")
    if tool == "floor":
        answer_from_memory()
    return nullcontext


def answer_from_memory() -> None:
    import io
    import marshal

    with open("bodies.marshal", "rb") as file:
        bodies = marshal.loads(file.read())
    if CLIENT == "requests":
        import requests

        def send(adapter: Any, request: Any, **options: Any) -> Any:
            response = requests.Response()
            response.status_code, response.raw = 200, io.BytesIO(bodies[request.url])
            return response

        requests.adapters.HTTPAdapter.send = send
    else:
        import httpx

        def handle_request(transport: Any, request: Any) -> Any:
            return httpx.Response(200, content=bodies[str(request.url)])

        httpx.HTTPTransport.handle_request = handle_request


target, use, outputs = getattr(pipeline, TARGET), cassettes(), {}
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
