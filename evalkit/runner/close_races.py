"""Replays a case once more where its recording settled a close race, and the code has been edited since.

The recording then says nothing of who wins. So the case is `stale` if the other outcome gives another result.
"""

from evalkit.capture.mode import ReplayMode
from evalkit.cassette import store
from evalkit.grade.equality import same
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Json, Run, Suite
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot

_NAMES_SHOWN = 3


def run(slot: WorkerSlot, task: Task) -> Outcome:
    """Run a task, and make its replay `stale` if the result rests on timing that is no longer known."""
    outcome = slot.run(task)
    first = outcome.run
    is_plain_replay = isinstance(task.mode, ReplayMode) and not slot.suite.live_engines
    if not (outcome.needed_trust and is_plain_replay and task.cassette) or first.error or first.stale:
        return outcome
    from evalkit.runner import program_files  # few cases are on the real clock

    cassette = store.load(task.cassette)
    if not cassette.had_live_run:  # it does not say what code it was proved with
        return outcome
    edited = ["the code"]  # where the proof was not on the real clock
    if cassette.program_files:
        edited = program_files.changed(cassette.program_files, slot.suite)
    if not edited:
        return outcome
    second = slot.run(task._replace(mode=ReplayMode(trusts_recording=False))).run
    results = (_result(first, slot.suite), _result(second, slot.suite))
    if not (second.error or second.stale) and same(*results, slot.suite.float_tolerance):
        return outcome
    why = (
        "the result depends on timing that is too close to call on the real clock, and "
        f"{', '.join(edited[:_NAMES_SHOWN])} changed since the recording"
    )
    return outcome._replace(run=first._replace(stale=why))


def _result(run: Run, suite: Suite) -> Json:
    """Return all of a run that its verdict may depend on."""
    calls = [call.request for call in run.calls_in_order]
    tools = [tool.name for call in run.model_calls for tool in call.tool_calls]
    # Only a scorer or a Python assert sees the order of other calls.
    return [
        drop_ignored(run.output, suite.ignore),
        tools,
        calls if suite.keeps_model_texts else sorted(calls),
    ]
