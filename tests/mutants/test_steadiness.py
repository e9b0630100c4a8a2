"""A racing program that nobody edited is green every time, in another folder and with every core busy.

MUTANTS_CHECKS is the number of checks of each program, and MUTANTS_BURNERS the number of busy processes.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from mutants.catalog import PROGRAMS
from mutants.oracle import GREEN
from mutants.recorded import recorded

CORES = os.cpu_count() or 1
CHECKS = int(os.environ.get("MUTANTS_CHECKS", "200"))
BURNERS = int(os.environ.get("MUTANTS_BURNERS", CORES))
MAX_BURN_SECONDS = 1200

# It ends by itself too, should the test be killed.
BURNER = f"""
import os, sys, time
end = time.monotonic() + {MAX_BURN_SECONDS}
while time.monotonic() < end and os.getppid() == int(sys.argv[1]):
    sum(range(100_000))
"""


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        burners = []
        for _ in range(BURNERS):
            burner = stack.enter_context(subprocess.Popen([sys.executable, "-c", BURNER, str(os.getpid())]))
            stack.callback(burner.kill)
            burners.append(burner)
        yield
        assert all(burner.poll() is None for burner in burners), "the cores were not busy to the end"


@pytest.mark.large
@pytest.mark.parametrize("name", [name for name, program in PROGRAMS.items() if program.has_races])
def test_a_racing_program_is_always_green(name, tmp_path, capsys):
    with recorded(PROGRAMS[name], tmp_path) as project:
        elsewhere = project.copy("another folder")
        shutil.rmtree(project.root)
        with busy_cores(), ThreadPoolExecutor(CORES) as pool:
            verdicts = list(pool.map(project.check, [elsewhere] * CHECKS))

    reds = [verdict.printed for verdict in verdicts if verdict.colour != GREEN]
    with capsys.disabled():
        print(f"\n{name}: green {CHECKS - len(reds)} times of {CHECKS}, beside {BURNERS} busy processes")
    assert not reds, reds[0]
