"""A replay that the system does not cut off, as on macOS. Every address is one of the test's own servers."""

import sys

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Server

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="nothing polls there")

PROGRAM = '''
import os, subprocess, sys
EDITED = False
AROUND = """
import socket, time
with socket.create_connection(("127.0.0.1", %s)):
    time.sleep(1)
""" % os.environ["PORT"]

def same_child():
    return subprocess.call(["true"])

def new_child():
    return subprocess.call(["true"]) if EDITED else 0

def new_shell():
    return os.system("A=1 true") if EDITED else 0

def new_ctypes():
    if EDITED:
        import ctypes
        ctypes.CDLL(None)

def new_library():
    if EDITED:
        import curl_cffi

def old_child_goes_around():
    return subprocess.call([sys.executable, "-S", "-c", AROUND if EDITED else "pass"])
'''
NAMES = ["same_child", "new_child", "new_shell", "new_ctypes", "new_library", "old_child_goes_around"]


@pytest.mark.large
def test_what_an_edit_adds_below_python_is_stale(project):
    with Server({"*": answer}) as outside, Server({"*": answer}) as allowed:
        env = {"EVALKIT_SECCOMP": "0", "PORT": str(outside.port)}
        write_scenarios(project, PROGRAM, NAMES, f'allow = ["localhost:{allowed.port}"]')  # so, no namespace

        def stale():
            return {
                name for name, case in project.cases("replay", env=env).items() if case["verdict"] != "new"
            }

        project.evalkit("record", env=env)
        project.edit("app.py", "EDITED = False", "EDITED = True")
        assert stale() == set(NAMES[1:])
        project.evalkit("record", "--missing", env=env, status=2)
        assert stale() == {"old_child_goes_around"}
