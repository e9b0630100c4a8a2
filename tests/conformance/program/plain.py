"""Runs a suite's cases with no evalkit in the process: python plain.py MODULE JOBS."""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path

module, jobs = sys.argv[1], int(sys.argv[2])
target = importlib.import_module(module)
cases = [case["input"] for case in json.loads(Path("goldens", module, "cases.yaml").read_text())]
assert not {"evalkit", "vcr"} & set(sys.modules)

statuses, running = [], 0
for case in cases:
    if jobs == 1:
        target.run(**case)
        continue
    if running == jobs:
        statuses.append(os.wait()[1])
        running -= 1
    running += 1
    if os.fork() == 0:  # so that no case finds another's cookies
        try:
            target.run(**case)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)  # without waiting for abandoned threads
statuses += [os.wait()[1] for _ in range(running)]
sys.exit(any(statuses))
