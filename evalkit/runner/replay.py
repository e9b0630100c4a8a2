"""Replays a suite's cases from their cassettes, in worker processes on this machine."""

import json
from collections.abc import Generator, Sequence
from contextlib import closing

from evalkit.capture.mode import FaultMode, ReplayMode
from evalkit.cassette import store
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.runner import edited_code, pool
from evalkit.runner.second_look import Attempt, Differs, settled_runs
from evalkit.runner.tasks import task_for


def replayed_runs(
    workers: pool.Pool,
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution,
    fault: tuple[str, Fault] | None,
    differs: Differs | None = None,
) -> Generator[Run, None, None]:
    """Yield one run for each case, as they finish. `fault` names an engine, and how it is to fail."""
    alone = suite._replace(shares_processes=False)

    def run_alone(case_id: str) -> Attempt:
        chosen = [case for case in cases if case.id == case_id]
        (attempt,) = replay_once(workers, alone, chosen, execution._replace(progress=False), fault)
        return attempt

    # Whatever goes wrong, the slots' threads must end before the pool is closed.
    with closing(replay_once(workers, suite, cases, execution, fault)) as attempts:
        yield from settled_runs(attempts, run_alone, differs)


def replay_once(
    workers: pool.Pool,
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution,
    fault: tuple[str, Fault] | None,
    cores: int | None = None,
) -> Generator[Attempt, None, None]:
    """Yield one attempt at each case, as they finish."""
    mode = FaultMode(*fault) if fault else ReplayMode()
    late = {name: suite.overrides[name] for name in suite.late_overrides}
    late_values = json.dumps(late) if late else ""
    tasks = []
    for case in cases:
        path = store.cassette_path(suite, case.id)
        if path.exists():
            task = task_for(case, mode, path)
            tasks.append(task._replace(may_share=suite.shares_processes, late_values=late_values))
        else:
            yield Attempt(Run(case.id, has_output=False, stale="no cassette"))
    tasks = workers.in_order(tasks, suite)

    batch = pool.Batch(workers, edited_code.run, tasks, suite, execution, cores)
    for outcome in batch.results("replaying"):
        if fault or outcome.run.live_calls:  # it is meant to go wrong, or another try would be paid for
            yield Attempt(outcome.run)
        elif outcome.pace:
            yield Attempt(outcome.run, is_timed=True, has_strayed=outcome.pace.has_strayed)
        elif suite.command or outcome.needed_trust:  # a command may have given up before its first call
            yield Attempt(outcome.run, is_timed=True)
        else:  # among many, a case that computes may pass its time limit
            yield Attempt(outcome.run, is_timed=batch.is_crowded and bool(outcome.run.error))
