"""A program that computes in other interpreters, and can be made to call from one."""

import math
import os
from concurrent.futures import InterpreterPoolExecutor

CALLS = False
CALL = "import socket, contextlib\nwith contextlib.suppress(OSError): socket.create_connection({!r}).close()"


def run(query):
    with InterpreterPoolExecutor(2) as pool:
        if CALLS:
            pool.submit(exec, CALL.format(("127.0.0.1", int(os.environ["PORT"]))), {}).result()
        return list(pool.map(math.factorial, [3, 4]))
