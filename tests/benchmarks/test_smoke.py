import subprocess

import pytest
from support.project import REPOSITORY

PYTHON = REPOSITORY / ".venv-bench" / "bin" / "python"


@pytest.mark.large
@pytest.mark.skipif(not PYTHON.exists(), reason="the peers are absent: `make bench` installs them")
def test_tools_are_timed_only_where_their_outputs_are_right(tmp_path):
    def bench():
        flags = ["--scale", "0.006", "--repeat", "1", "--markdown", "--keep", tmp_path]
        command = [PYTHON, "-m", "benchmarks", "search", *flags]
        done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, encoding="utf-8", timeout=200)
        rows = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
        return done, {name: cells for name, *cells in rows}

    work = "3 cases × 5 engines, httpx"
    tools = ("evalkit", "cassetter", "floor")
    done, rows = bench()
    assert done.returncode == 0, done.stderr
    for wall, _, cpu, _, runs in map(rows.get, tools):
        assert min(float(wall), float(cpu)) > 0 and runs == "1"
    assert rows[work][-1] in ("met", "MISSED")

    for path in tmp_path.glob("*/expected.json"):
        path.write_text(path.read_text().replace("site", "place"))
    done, rows = bench()
    assert done.returncode == 1
    assert rows["evalkit"][0] == "failed: its outputs are not the expected ones"
    assert rows["cassetter"][0] == rows["floor"][0] == "failed: exit status 2, not 0"
    assert rows[work][-1] == "not measured"
