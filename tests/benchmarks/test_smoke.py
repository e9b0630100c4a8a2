import subprocess

import pytest
from support.project import REPOSITORY

PYTHON = REPOSITORY / ".venv-bench" / "bin" / "python"


@pytest.mark.skipif(not PYTHON.exists(), reason="the peers are absent: `make bench` installs them")
def test_tools_are_timed_only_where_their_outputs_are_right(tmp_path):
    def bench():
        command = [PYTHON, "-m", "benchmarks", "small", "--repeat", "1", "--markdown", "--keep", tmp_path]
        done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, encoding="utf-8", timeout=200)
        rows = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
        return done, {name: cells for name, *cells in rows}

    tools = ("evalkit", "vcrpy", "cassetter", "cassetter tuned", "floor")
    done, rows = bench()
    assert done.returncode == 0, done.stderr
    for wall, _, cpu, memory, runs in map(rows.get, tools):
        assert min(float(wall), float(cpu), float(memory)) > 0 and runs == "1"
    assert rows["6 cases"][-1] in ("met", "MISSED")

    (tmp_path / "requests-6" / "expected.json").write_text("{}")
    done, rows = bench()
    assert done.returncode == 1
    assert {rows[tool][0] for tool in tools} == {"failed: its outputs are not the expected ones"}
    assert rows["6 cases"][-1] == "not measured"
