"""Functions for the `python` assert: some that work, and some that go wrong in each possible way."""

import os
import time


def short(output):
    print("chatter")
    return len(output) < 5


def explained(output):
    return False, "too vague"


def echoes(output, case):
    return case.input in output


def optional(output, limit=3):
    return len(output) == limit


def states(output):
    assert output == "yes", "it said no"
    return True


async def later(output):
    return True


def spoils(output):
    output.clear()
    return True


def wordy(output):
    return "too long"


def forgets(output):
    pass


def raises(output):
    return 1 / 0


def exits(output):
    raise SystemExit(0)


def dies(output):
    os._exit(0)


def hangs(output):
    time.sleep(60)
