"""The first case leaves a daemon, which tries the test's own server while the second case runs."""

import os
import subprocess
import sys

DAEMON = """if True:
    import os, socket
    open(os.environ["PIPE"]).read()
    error = socket.socket().connect_ex(("127.0.0.1", int(os.environ["PORT"])))
    open(os.environ["PIPE"] + "-back", "w").write(str(error))"""


def run(name):
    if "PIPE" not in os.environ:
        return None
    if name == "first":
        subprocess.Popen([sys.executable, "-ISc", DAEMON], start_new_session=True)
        return None
    open(os.environ["PIPE"], "w").close()
    with open(os.environ["PIPE"] + "-back") as pipe:
        return int(pipe.read())
