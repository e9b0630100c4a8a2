"""Writing and locking leave nothing behind, however the writer ends."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from evalkit import files
from evalkit.errors import EvalkitError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs unnamed files")

NO_UNNAMED_FILES = "del os.O_TMPFILE"


def write_in_another_process(path, *preparations):
    lines = ["import os, pathlib, sys", "from evalkit import files", *preparations]
    lines.append("files.write_text(pathlib.Path(sys.argv[1]), 'theirs')")
    return subprocess.run([sys.executable, "-c", "\n".join(lines), path]).returncode


def killed_at(function):
    return f"os.{function} = lambda *_: os.kill(os.getpid(), 9)"


@pytest.fixture(params=["unnamed", "named", "no links"])
def either_draft(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE")
    if request.param == "no links":
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))


def test_a_kill_during_accept_leaves_no_file(project):
    project.pipeline("run = str")
    project.evalkit("record")
    code = f"import os, evalkit; {killed_at('fsync')}; evalkit.accept()"
    env = {**os.environ, "TMPDIR": str(project.root.parent)}
    assert subprocess.run([sys.executable, "-c", code], cwd=project.root, env=env).returncode == -9
    assert os.listdir(project.root / "goldens/s") == ["cases.yaml"]


@pytest.mark.parametrize("how", [[killed_at("replace")], [NO_UNNAMED_FILES, killed_at("fsync")]])
def test_the_next_write_clears_a_killed_commands_draft(tmp_path, how):
    assert write_in_another_process(tmp_path / "a", *how) == -9
    (tmp_path / ".mine.tmp").touch()
    assert len(os.listdir(tmp_path)) == 2
    files.write_text(tmp_path / "b", "ours")
    assert sorted(os.listdir(tmp_path)) == [".mine.tmp", "b"]


def test_a_running_commands_draft_is_left_alone(tmp_path, monkeypatch, either_draft):
    replace = os.replace

    def replace_after_another_write(*paths):
        assert write_in_another_process(tmp_path / "b") == 0
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_after_another_write)
    files.write_text(tmp_path / "a", "ours")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "ours", "b": "theirs"}


def test_a_full_disk_is_named_and_keeps_the_old_file(tmp_path, either_draft):
    def pieces():
        yield "new"
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a").write_text("old")
    with pytest.raises(EvalkitError, match="/a: cannot write it: No space left"):
        files.write_text(tmp_path / "a", pieces())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_written_file_has_the_usual_permissions(tmp_path, either_draft):
    (tmp_path / "usual").touch()
    files.write_text(tmp_path / "a", "")
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_lock_loses_no_update_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    counter = tmp_path / "counter"
    counter.write_text("0")

    def count(_):
        with files.locked(counter):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(count, range(300)))
    assert counter.read_text() == "300"
    assert os.listdir(tmp_path) == ["counter"]
