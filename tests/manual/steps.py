"""Does what a page tells its reader to do. The words after a block's language say what that is.

sh, python           run it; it must exit 0, or as `exit=2` says
sh background        start it, wait for its first line, and stop it at the next heading
any, file=PATH       save it as that file; with `append=PATH`, add it to the file
diff file=PATH       replace the file's `-` lines with the `+` lines
text                 the output of the command that stands directly above it, if one does
text output          the output of the page's last command, where sentences stand between the two
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby

TUTORIAL_PORT = "8700"

# These would run the tests again, need gigabytes, or ask the package index for news. Under `make -n`, only
# their targets and prerequisites are checked. `make test`, with its `lint`, is what .ci/run itself runs.
DRY = re.compile(r"^make (?=(test|test-\w+|lint|bench|lock)( |$))", re.MULTILINE)
TIMES = re.compile(r"\d{4}-\d\d-\d\d|\b\d[\d.,]* m?s\b")


def is_file(fence):
    return "file" in fence.options or "append" in fence.options


def is_command(fence):
    return fence.language in ("sh", "python") and not is_file(fence)


def is_step(fence):
    return is_file(fence) or is_command(fence)


def follow(fences, project, port=None):
    """Take each step in order, and compare each output that is shown with what was printed."""
    printed = ""
    for _, section in groupby(fences, key=lambda fence: fence.section):
        with ExitStack() as servers:
            for fence in section:
                text = fence.text.replace(TUTORIAL_PORT, port) if port else fence.text
                if is_file(fence):
                    save(fence, text, project)
                elif "background" in fence.options:
                    servers.enter_context(in_background(text, project.root))
                elif is_command(fence):
                    printed = run(fence, text, project.root)
                elif "output" in fence.options:
                    assert shows(text, printed), f"The page shows:\n{text}\nThe command printed:\n{printed}"


def shows(shown, printed):
    """Say whether the texts agree, but for times and spacing. `…` cuts whole lines, or a part of one."""
    pattern = ""
    for line in comparable_lines(shown):
        if line == "…":
            pattern += r"(?:.*\n)*?"
        else:
            pattern += ".*".join(re.escape(part) for part in line.split("…")) + r"\n"
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in comparable_lines(printed))))


def comparable_lines(text):
    return [" ".join(line.split()) for line in TIMES.sub("TIME", text).splitlines() if line.strip()]


def save(fence, text, project):
    if fence.language == "diff":
        lines = text.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if not line.startswith("+"))
        new = "".join(line[1:] for line in lines if not line.startswith("-"))
        project.edit(fence.options["file"], old, new)
    elif name := fence.options.get("append"):
        project.write(name, f"{project.read(name)}\n{text}")
    else:
        project.write(fence.options["file"], text)


def run(fence, text, folder):
    """Run a block, and return what it printed."""
    if fence.language == "sh":
        command = ["bash", "-euo", "pipefail", "-c", DRY.sub("make -n ", text)]
    else:
        command = [sys.executable, "-c", text]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:  # a pipe would wait for stray children
        with started(command, folder, stdout=output, stderr=output) as shell:
            status = shell.wait(timeout=300)
        output.seek(0)
        printed = output.read()
    assert status == int(fence.options.get("exit", 0)), f"{text}\n{printed}"
    return printed


@contextmanager
def in_background(text, folder):
    with started(["bash", "-c", text], folder, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline(), text
        yield


@contextmanager
def started(command, folder, **streams):
    """Start a process, and at the end kill it with all that it started."""
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True, **streams
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
