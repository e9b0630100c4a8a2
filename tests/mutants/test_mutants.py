"""Every edit that changes a program's live run is red, and every other edit is green.

MUTANTS_SEED draws other edits, MUTANTS_EDITS is their number for each program, MUTANTS_PROGRAMS names some
programs with commas between them, and MUTANTS_PYTHON is the Python of another evalkit to measure.
"""

import os

import pytest
from mutants import databases
from mutants.catalog import PROGRAMS
from mutants.measure import measure, summary

SEED = os.environ.get("MUTANTS_SEED", "1")
EDITS_EACH = int(os.environ.get("MUTANTS_EDITS", "30"))
CHOSEN = [PROGRAMS[name] for name in os.environ.get("MUTANTS_PROGRAMS", ",".join(PROGRAMS)).split(",")]
MAX_UNDECIDED_SHARE = 0.02
MAX_UNDECIDED_IN_FEW = 3


def assert_all_right(outcomes, capsys):
    with capsys.disabled():
        print("", *(outcome for outcome in outcomes if outcome.fault), summary(outcomes), sep="\n")
    faults = [outcome.fault for outcome in outcomes if outcome.fault]
    wrong = [str(outcome) for outcome in outcomes if outcome.fault in ("survivor", "false red")]
    if wrong or len(faults) > max(MAX_UNDECIDED_SHARE * len(outcomes), MAX_UNDECIDED_IN_FEW):
        pytest.fail("\n".join([summary(outcomes), *wrong[:1]]), pytrace=False)


@pytest.mark.large
@pytest.mark.parametrize("with_databases", [False, True], ids=["http", "databases"])
def test_the_gate_agrees_with_the_live_run_of_each_edit(tmp_path, capsys, with_databases):
    programs = [program for program in CHOSEN if program.needs_databases == with_databases]
    if not programs:
        pytest.skip("MUTANTS_PROGRAMS names no such program")
    if with_databases and (missing := databases.missing_programs()):
        pytest.skip(f"not installed: {', '.join(missing)}")
    assert_all_right(measure(programs, EDITS_EACH, SEED, tmp_path), capsys)
