"""Looks at a replay again where it rests on something that held only for the code that was proved.

That is the outcome of a close race, or what the program does with a secret that a replay lacks.
"""

from evalkit.capture.mode import ReplayMode
from evalkit.cassette import store
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot

_NAMES_SHOWN = 3


def run(slot: WorkerSlot, task: Task) -> Outcome:
    """Run a task, and make its replay `stale` if an edit has made its result unknown."""
    outcome = slot.run(task)
    first = outcome.run
    is_plain_replay = isinstance(task.mode, ReplayMode) and not slot.suite.live_engines
    is_in_doubt = outcome.needed_trust or outcome.secret_uses is not None
    if not (is_in_doubt and is_plain_replay and task.cassette) or first.error or first.stale:
        return outcome
    from evalkit.runner import close_races, program_files, secret_uses  # few cases get here

    cassette = store.load(task.cassette)
    if not cassette.had_live_run:  # it does not say what code it was proved with
        return outcome
    why = secret_uses.changed_value(cassette, outcome)
    if why:
        return outcome._replace(run=first._replace(stale=why))
    edited = ["the code"]  # where the proof rested on neither
    if cassette.program_files:
        edited = program_files.changed(cassette.program_files, slot.suite)
    if not edited:
        return outcome
    why = close_races.why_unknown(slot, task, outcome) or secret_uses.why_unknown(
        slot, task, outcome, cassette
    )
    if not why:
        return outcome
    why += f", and {', '.join(edited[:_NAMES_SHOWN])} changed since the recording"
    return outcome._replace(run=first._replace(stale=why))
