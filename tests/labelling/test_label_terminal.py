"""`evalkit label` in a real terminal."""

import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.graded import HOSTILE, give, ranking

from evalkit.project import load

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

# The command takes the terminal as its own first, so that Ctrl-C reaches it.
# Tests that run under nohup or in the background would otherwise hand it signals that are ignored.
START = (
    "import fcntl, signal, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "signal.signal(signal.SIGHUP, signal.SIG_DFL); signal.signal(signal.SIGINT, signal.default_int_handler); "
    "from evalkit.cli.main import main; sys.exit(main(['label']))"
)


class Terminal:
    def __init__(self, controller, process):
        self.controller = controller
        self.process = process
        self.screen = self.press("")

    def press(self, keys, until=" > "):
        """Return what is printed until the next prompt."""
        os.write(self.controller, keys.encode())
        printed = b""
        while until.encode() not in printed:
            assert select.select([self.controller], [], [], 60)[0], printed
            printed += os.read(self.controller, 4096)
        return printed.decode()


@contextmanager
def labelling(project, text="words"):
    output = ranking("abc", title="A title", text=text, engine="new-engine")
    give(project, {"q": output}, [{"id": "q", "input": "the query"}])
    controller, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [sys.executable, "-c", START]
    environment = {**os.environ, "NO_COLOR": "1"}
    process = subprocess.Popen(command, cwd=project.root, env=environment, start_new_session=True, **streams)
    try:
        yield Terminal(controller, process)
    finally:
        process.kill()
        process.wait()
        os.close(controller)
        os.close(terminal)


def labels(project):
    return load(project.root)[0].cases[0].relevant


def is_restored(terminal):
    wanted = termios.ECHO | termios.ICANON
    return termios.tcgetattr(terminal.controller)[3] & wanted == wanted


def test_one_key_grades_skips_and_undoes(project):
    with labelling(project, HOSTILE + " long" * 300 + " end") as terminal:
        for text in ("1 of 3", "query   the query", "title   A title", r"\x1b[2J", "[3] just right"):
            assert text in terminal.screen
        for text in ("\x1b", "\x9b", "\u202e", "new-engine", " end"):
            assert text not in terminal.screen
        assert " end" in terminal.press("m")
        assert "2 of 3" in terminal.press("\x1b[3~\x1b[1;2A7x\r2")  # Delete, an arrow, and keys with no use
        assert labels(project) == {"a": 2}
        assert "1 of 3" in terminal.press("u")
        assert labels(project) is None
        terminal.press("0")
        terminal.press("s")
        assert "That was the last" in terminal.press("1")
        assert "3 of 3" in terminal.press("u")
        terminal.press("3")
        assert "2 labelled, 1 to go" in terminal.press("q", until="evalkit check")
        assert terminal.process.wait(60) == 0
        assert is_restored(terminal)
    assert labels(project) == {"a": 0, "c": 3}


def test_ctrl_c_loses_nothing(project):
    with labelling(project) as terminal:
        terminal.press("3")
        assert "1 labelled, 2 to go" in terminal.press("\x03", until="interrupted")
        assert terminal.process.wait(60) == 130
        assert is_restored(terminal)
    assert labels(project) == {"a": 3}


@pytest.mark.parametrize(
    "ending", [signal.SIGKILL, *(pytest.param(each, marks=pytest.mark.large) for each in (1, 15))]
)
def test_a_kill_loses_nothing_and_the_next_run_goes_on(project, ending):
    with labelling(project) as terminal:
        terminal.press("3")
        terminal.process.send_signal(ending)
        terminal.process.wait(60)
    assert labels(project) == {"a": 3}
    with labelling(project) as terminal:
        assert "1 of 2" in terminal.screen


def test_without_a_terminal_it_points_to_export(project):
    assert "Run: evalkit label --export" in project.evalkit("label", status=1).stderr
