import os
import select
import subprocess
import sys

import pytest
from support.graded import give

import evalkit
from evalkit.api.review import review


@pytest.fixture
def changed(project):
    give(project, dict.fromkeys("abcde", "old text"), [{"id": name} for name in "abcde"])
    evalkit.accept(root=project.root)
    give(project, dict.fromkeys("abcd", "new text"))
    return project


def unchanged(project):
    return [case.id for case in evalkit.check(root=project.root).cases if case.verdict == "same"]


def test_review_in_a_terminal(changed):
    pty = pytest.importorskip("pty")
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "evalkit", "review"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(
        command, cwd=changed.root, stdin=terminal, stdout=terminal, env=environment
    ) as process:
        os.write(controller, b"r\nwhat\nm\na\ns\nq\n")
        screen = b""
        while b"Run: evalkit check" not in screen:
            assert select.select([controller], [], [], 60)[0], screen
            screen += os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    assert process.returncode == 0
    for text in ("\x1b[31m[-old-]", 'output: "new text"', "1 accepted, 1 rejected, 2 skipped", "(1 error)"):
        assert text in screen.decode()
    assert unchanged(changed) == ["b"]


def test_an_interrupt_keeps_what_was_accepted(changed):
    def ask(case, suite_report, number, total):
        if number == 3:
            raise KeyboardInterrupt
        return "accept"

    with pytest.raises(KeyboardInterrupt):
        review(root=changed.root, ask=ask)
    assert unchanged(changed) == ["a", "b"]


def test_without_a_terminal_it_points_to_accept(changed):
    assert "Run: evalkit accept" in changed.evalkit("review", status=1, stdin="a\n").stderr
