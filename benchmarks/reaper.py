"""Runs a command, and writes down what it and all its descendants cost: reaper.py FILE COMMAND...

`wait4` misses a process that its parent never waited for. As a subreaper, this one inherits those.
It is a small process of its own because a child starts with its parent's peak memory.
"""

import ctypes
import os
import resource
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot become a subreaper")
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    wall = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(sys.argv[1], "w") as file:
        print(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
