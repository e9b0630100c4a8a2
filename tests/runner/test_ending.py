"""However the command ends, nothing that it started goes on, and its temporary folder does not stay."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from contextvars import copy_context
from pathlib import Path

import pytest

import evalkit
from evalkit.runner import pool
from evalkit.runner.scratch import Scratch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

NEVER_ENDING = Path(__file__).with_name("programs").joinpath("never_ending.py").read_text("utf-8")
CASES = [{"id": name, "input": name} for name in ("quick", "slow")]
RECORD = ["-m", "evalkit", "record", "-j1"]


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


def processes_using(temp):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"TMPDIR={temp}".encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def blocked(project, temp, arguments, block_in="case", on_hangup=signal.SIG_DFL):
    """Start Python with these arguments, and lend its process once the target blocks."""
    signs = temp.with_name("signs")  # outside the project, where a case's files are its own
    signs.mkdir()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(temp), "BLOCK_IN": block_in, "SIGNS": str(signs)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, on_hangup),
    )
    try:
        wait_until(lambda: (signs / "blocked").exists() or process.poll() is not None)
        assert process.poll() is None
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_signal_cleans_up_and_keeps_finished_recordings(project, temp, number, status):
    project.pipeline(NEVER_ENDING, CASES)
    with blocked(project, temp, RECORD) as process:
        process.send_signal(number)
        assert process.wait(60) == status
    assert processes_using(temp) == os.listdir(temp) == []
    assert os.listdir(project.root / "cassettes/s") == ["quick.yaml"]


def test_sighup_stays_ignored_under_nohup(project, temp):
    project.pipeline(NEVER_ENDING, CASES)
    with blocked(project, temp, RECORD, "import", signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        process.terminate()
        assert process.wait(60) == 143


@pytest.mark.parametrize(
    ("isolation", "block_in"), [("fork", "import"), ("fork", "case"), ("process", "case")]
)
def test_sigkill_ends_all_that_was_started(project, temp, isolation, block_in):
    project.pipeline(NEVER_ENDING, CASES[1:], f'isolation = "{isolation}"')
    with blocked(project, temp, RECORD, block_in) as process:
        process.kill()
    wait_until(lambda: not processes_using(temp))
    assert os.listdir(temp) == []


def test_killing_a_python_program_ends_its_shared_workers(project, temp):
    project.pipeline(NEVER_ENDING, CASES[1:], 'isolation = "worker"')
    for command in ("record", "accept"):
        project.evalkit(command, env={"BLOCK_IN": "nowhere"})
    with blocked(project, temp, ["-c", "import evalkit; evalkit.check()"]) as process:
        process.terminate()
    wait_until(lambda: not processes_using(temp))
    assert os.listdir(temp) == []


def test_a_signal_during_the_proof_keeps_the_old_cassette(project, temp):
    project.pipeline("def run(query): return 1")
    project.evalkit("record")
    before = project.read("cassettes/s/one.yaml")
    code = """
        import os, pathlib
        def run(query):
            signs = pathlib.Path(os.environ["SIGNS"])
            if (signs / "ran live").exists():
                (signs / "blocked").touch()
                while True: pass
            (signs / "ran live").touch()
    """
    project.pipeline(code)
    with blocked(project, temp, RECORD) as process:
        process.terminate()
        assert process.wait(60) == 143
    assert project.read("cassettes/s/one.yaml") == before


def test_a_warm_worker_outlives_the_thread_that_started_it(project):
    project.pipeline("import os\nIMPORTED_IN = os.getpid()\ndef run(query): return IMPORTED_IN")
    project.write("cassettes/s/one.yaml", "format: evalkit-cassette/1\nengines: {}\nend: true\n")
    outputs = []

    def replay():
        outputs.append(evalkit.replay(root=project.root).cases[0].output)

    with pool.kept_warm():
        for _ in range(2):
            thread = threading.Thread(target=copy_context().run, args=(replay,))
            thread.start()
            thread.join()
    assert outputs[0] == outputs[1] > 0


def test_the_next_run_removes_a_folder_that_no_command_holds(temp, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(temp))
    running = Scratch()
    code = "from evalkit.runner.scratch import Scratch; (Scratch().path / 'token').touch()"
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(temp)}, check=True)
    (temp / "evalkit-mine").mkdir()
    assert len(os.listdir(temp)) == 3
    Scratch().remove()
    assert set(os.listdir(temp)) == {running.path.name, "evalkit-mine"}
    running.remove()
