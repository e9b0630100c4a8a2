"""Edits the programs, and sets what `check` says of each edit against what its live run shows."""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mutants import databases, oracle
from mutants.edits import Edit, seeded_edits
from mutants.oracle import GREEN, RED, UNDECIDED, Ruling
from mutants.recorded import Recorded, Verdict, bare_environment, recorded

LIVE_AT_ONCE = (16, 4, 2)  # in each round. A live run mostly waits
COMMANDS_AT_ONCE = (os.cpu_count() or 1) + 1
ORIGINAL_RUNS = 4
MAX_LINE = 400


class Outcome(NamedTuple):
    program: str
    edit: Edit
    ruling: Ruling
    verdict: Verdict

    @property
    def is_unknowable(self):
        """Whether a pause prolongs the wait for a call that was given up. No recording knows the rest."""
        is_harmless_pause = self.edit.kind == "short_sleep" and self.ruling.colour == GREEN
        return is_harmless_pause and "the program now waits longer" in self.verdict.printed

    @property
    def fault(self):
        """Return the word for a wrong verdict, or for an edit that has no right one, or None."""
        if self.ruling.colour == UNDECIDED:
            return "undecided"
        if self.ruling.colour == self.verdict.colour or self.is_unknowable:
            return None
        return "survivor" if self.ruling.colour == RED else "false red"

    def __str__(self):
        text = f"{self.edit.diff()}\nlive: {self.ruling.why}\ncheck: {self.verdict.printed}"
        lines = "\n".join(line[:MAX_LINE] for line in text.splitlines() if line.strip())
        return f"{self.fault}: {self.program}, {self.edit.kind}\n{textwrap.indent(lines, '    ')}\n"


def summary(outcomes):
    colours = [outcome.ruling.colour for outcome in outcomes]
    faults = [outcome.fault for outcome in outcomes]
    return (
        f"{len(outcomes)} edits: {colours.count(RED)} must be red, {colours.count(GREEN)} must be green; "
        f"{faults.count('survivor')} survivors, {faults.count('false red')} false reds, "
        f"{faults.count('undecided')} undecided, "
        f"{sum(outcome.is_unknowable for outcome in outcomes)} stale for a longer wait"
    )


@contextmanager
def live_runner():
    """Yield a function that runs one case live."""

    def run(program, folder, case_input):
        job = {"program": program.name, "folder": str(folder), "input": case_input}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(json.dumps(job).encode() + b"\n")
            with connection.makefile("rb") as answer:
                line = answer.readline()
        result = json.loads(line) if line else {"error": "nothing, and hung or died", "requests": []}
        return oracle.read_run(result, program.drawn_headers)

    # Not under pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        address = f"{scratch}/live"
        env = bare_environment(Path(scratch)) | {
            "TMPDIR": scratch,
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        env |= {name: value for name, value in os.environ.items() if name == databases.PORT_VARIABLE}
        command = [sys.executable, "-m", "mutants.live", address]
        with (
            open(f"{scratch}/errors", "wb") as errors,
            subprocess.Popen(command, env=env, cwd=scratch, stdout=subprocess.PIPE, stderr=errors) as server,
        ):
            try:
                assert server.stdout.readline(), Path(errors.name).read_text(encoding="utf-8")
                yield run
            finally:
                server.terminate()


def _in_parallel(function, jobs, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(function, jobs))


def _original_runs(run_live, project):
    """Return, for each input, some live runs of the unedited program that all did the same."""
    runs_by_input = {}
    for case_input in project.program.inputs:
        runs = [run_live(project.program, project.root, case_input) for _ in range(ORIGINAL_RUNS)]
        calmest = min(runs, key=lambda run: run.busy)
        alike = [run for run in runs if not oracle.difference(calmest, run)]
        assert not calmest.output.startswith("raised"), f"{project.program.name} {calmest.output}"
        assert len(alike) > len(runs) / 2, f"the live runs of {project.program.name} differ: {runs}"
        runs_by_input[case_input] = alike
    return runs_by_input


def _rule(run_live, originals, mutant):
    """Return the ruling on an edit: red if any case is, and green if all are."""
    rulings = []
    for case_input, before in originals[mutant.project].items():
        ruling = oracle.rule(before, partial(run_live, mutant.project.program, mutant.folder, case_input))
        if ruling.colour == RED:
            return ruling
        rulings.append(ruling)
    return max(rulings, key=lambda ruling: ruling.colour == UNDECIDED)


def _rule_all(run_live, mutants):
    """Return each edit's ruling. Load may be why one is undecided, so it and its original run again."""
    originals = defaultdict(lambda: defaultdict(list))  # project → input → runs
    rulings = {}
    # The programs take turns, so that the runs of one that computes much do not all fall together.
    open_mutants = sorted(mutants, key=lambda mutant: mutant.folder.name)
    for at_once in LIVE_AT_ONCE:
        projects = list({mutant.project for mutant in open_mutants})
        new_runs = _in_parallel(partial(_original_runs, run_live), projects, at_once)
        for project, runs_by_input in zip(projects, new_runs, strict=True):
            for case_input, runs in runs_by_input.items():
                originals[project][case_input] += runs
        new_rulings = _in_parallel(partial(_rule, run_live, originals), open_mutants, at_once)
        rulings.update(zip(open_mutants, new_rulings, strict=True))
        open_mutants = [mutant for mutant in open_mutants if rulings[mutant].colour == UNDECIDED]
    return [rulings[mutant] for mutant in mutants]


class _Mutant(NamedTuple):
    project: Recorded
    edit: Edit
    folder: Path


def _mutants(project, count, seed):
    program = project.program
    sources = {path: program.files[path].read_text(encoding="utf-8") for path in program.edited}
    edits = itertools.islice(seeded_edits(sources, f"{seed} {program.name}"), count)
    return [_Mutant(project, edit, project.copy(f"edit-{at}", edit)) for at, edit in enumerate(edits)]


def measure(programs, edits_each, seed, folder):
    """Return the outcome of each edit. Live runs and checks take turns, so that neither slows the other."""
    with ExitStack() as stack:
        if any(program.needs_databases for program in programs):
            stack.enter_context(databases.shared_postgres())

        def record(program):
            return stack.enter_context(recorded(program, folder / program.name))

        projects = _in_parallel(record, programs, COMMANDS_AT_ONCE)
        mutants = [mutant for project in projects for mutant in _mutants(project, edits_each, seed)]
        with live_runner() as run_live:
            rulings = _rule_all(run_live, mutants)
        verdicts = _in_parallel(lambda one: one.project.check(one.folder), mutants, COMMANDS_AT_ONCE)
    return [
        Outcome(mutant.project.program.name, mutant.edit, ruling, verdict)
        for mutant, ruling, verdict in zip(mutants, rulings, verdicts, strict=True)
    ]
