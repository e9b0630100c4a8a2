"""Each function misbehaves in its own way, once a test has switched that on."""

import ctypes
import os
import sys
import threading

BROKEN = False


def hangs():
    return BROKEN and threading.Event().wait()


def spins():
    while BROKEN:
        pass


def exits():
    return BROKEN and os._exit(0)


def quits():
    return BROKEN and sys.exit(3)


def segfaults():
    return BROKEN and ctypes.string_at(0)


def floods():
    while BROKEN:
        print("x" * 9999)


def raises():
    return BROKEN and 1 / 0


def returns_junk():
    return BROKEN and object()


def reads():
    return sys.stdin.read()


def prints():
    print("chatter")
